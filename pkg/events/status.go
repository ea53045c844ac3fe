package events

// Worker is how each running role answers a request on echo.status.
type Worker struct {
	// Role is a program's name, such as "topic-worker".
	Role    string `json:"role"`
	Version string `json:"version"`
	// Format is that of the stored data which it writes. Format 1 leaves it out.
	Format int `json:"format,omitempty"`
	// Backlog counts the records that wait for each of "topic", "archive",
	// "agent" and "outbox".
	Backlog map[string]int `json:"backlog,omitempty"`
	// Agents are those of an agent-worker that have a model.
	Agents []string `json:"agents,omitempty"`
	// Error says why it cannot do its work, and Warnings what puts data at risk.
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Status is the state of a deployment.
type Status struct {
	// Commands wait for ingest.
	Commands int `json:"commands"`
	// Backlog is that of a [Worker], and nil if none could tell.
	Backlog map[string]int `json:"backlog"`
	Workers []Worker       `json:"workers"`
	// Missing are those of the four workers' roles that did not answer.
	Missing []string `json:"missing"`
	// Tenant is set for a tenant's key. Commands then counts the tenant's own, Backlog is nil,
	// and Workers has each role that runs once, with nothing but its version and agents.
	Tenant *Tenant `json:"tenant,omitempty"`
}
