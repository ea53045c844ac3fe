package core

import "github.com/echo/echo/pkg/events"

// The heads that NewState must fetch for each kind of access.
var (
	LogParts    = []Part{PartLog, PartAgent}
	TopicParts  = []Part{PartLog, PartTopic, PartAgent}
	WindowParts = []Part{PartLog, PartTopic, PartWindow}
	// AllParts are for an EraseTx and a Snapshot.
	AllParts = []Part{PartLog, PartTopic, PartWindow, PartAgent}
)

// A LogTx is for the commands that erase nothing, and for the agent's runs. They share
// one type because each acts on the other: a command starts, answers or stops a run,
// and a run appends messages.
type LogTx struct {
	Tx
	Log   *LogHead
	Agent *AgentHead
	// Messages are written by Append, and the controls by AppendControl.
	Messages Messages
	IDs      Writable[string, UsedID]
	Rejected Writable[string, bool]
	// Copies are written by NoteCopy.
	Copies  Writable[int, []int]
	Endings Writable[int, Ending]
}

// BeginLog drops the State's changes, and begins anew.
func (s *State) BeginLog() *LogTx {
	s.begin()
	log := writeHead[LogHead](s, PartLog)
	return &LogTx{
		Tx: Tx{Reader{s}, log}, Log: log, Agent: writeHead[AgentHead](s, PartAgent),
		Messages: messagesOf(s), IDs: idFields.writable(s), Rejected: rejectedFields.writable(s), Copies: copyFields.writable(s),
		Endings: endingFields.writable(s),
	}
}

// A TopicTx is for the topic stage.
type TopicTx struct {
	Tx
	Log      LogHead
	Agent    AgentHead
	Messages Messages
	Controls Table[int, Control]

	Topic     *TopicHead
	Verdicts  Writable[int, Verdict]
	Decisions Writable[int, Decision]
}

// BeginTopic drops the State's changes, and begins anew.
func (s *State) BeginTopic() *TopicTx {
	s.begin()
	tx := &TopicTx{
		Messages: messagesOf(s), Controls: controlFields.table(s),
		Topic: writeHead[TopicHead](s, PartTopic), Verdicts: verdictFields.writable(s), Decisions: decisionFields.writable(s),
	}
	tx.Tx = Tx{Reader{s}, &tx.Log}
	readHead(s, PartLog, &tx.Log)
	readHead(s, PartAgent, &tx.Agent)
	return tx
}

// A WindowTx is for the archive stage.
type WindowTx struct {
	Tx
	Log       LogHead
	Topic     TopicHead
	Messages  Messages
	Verdicts  Table[int, Verdict]
	Decisions Table[int, Decision]

	Window   *WindowHead
	Slots    Slots
	Stubs    Writable[int, Stub]
	Archives Writable[string, int]
}

// BeginWindow drops the State's changes, and begins anew.
func (s *State) BeginWindow() *WindowTx {
	s.begin()
	tx := &WindowTx{
		Messages: messagesOf(s), Verdicts: verdictFields.table(s), Decisions: decisionFields.table(s),
		Window: writeHead[WindowHead](s, PartWindow), Stubs: stubFields.writable(s), Archives: archiveFields.writable(s),
	}
	tx.Tx = Tx{Reader{s}, &tx.Log}
	tx.Slots = slotsOf(s, tx.Window)
	readHead(s, PartLog, &tx.Log)
	readHead(s, PartTopic, &tx.Topic)
	return tx
}

// An EraseTx is for what cannot wait for the stages: an erasure takes text out of every
// part in one commit. Whatever a stage commits meanwhile, such as a new stub, makes that
// commit fail.
type EraseTx struct {
	// LogTx's Messages are also changed here, by Blank, Redact and Wipe.
	*LogTx
	Topic    *TopicHead
	Window   *WindowHead
	Slots    Slots
	Stubs    Writable[int, Stub]
	Archives Writable[string, int]
}

// BeginErase drops the State's changes, and begins anew.
func (s *State) BeginErase() *EraseTx {
	tx := &EraseTx{
		LogTx: s.BeginLog(), Topic: writeHead[TopicHead](s, PartTopic), Window: writeHead[WindowHead](s, PartWindow),
		Stubs: stubFields.writable(s), Archives: archiveFields.writable(s),
	}
	tx.Slots = slotsOf(s, tx.Window)
	return tx
}

// A Snapshot is for reads. Nothing that is done to it is committed.
type Snapshot struct {
	Reader
	Log    LogHead
	Topic  TopicHead
	Window WindowHead
	Agent  AgentHead

	Slots     Slots
	Messages  Messages
	Controls  Table[int, Control]
	Verdicts  Table[int, Verdict]
	Decisions Table[int, Decision]
	Stubs     Table[int, Stub]
	Endings   Table[int, Ending]
}

// Snapshot returns the record as it is stored. Take it before any rule has run.
func (s *State) Snapshot() *Snapshot {
	seen := &Snapshot{
		Reader: Reader{s}, Log: decodeHead[LogHead](s, PartLog), Topic: decodeHead[TopicHead](s, PartTopic),
		Window: decodeHead[WindowHead](s, PartWindow), Agent: decodeHead[AgentHead](s, PartAgent),
		Messages: messagesOf(s), Controls: controlFields.table(s), Verdicts: verdictFields.table(s),
		Decisions: decisionFields.table(s), Stubs: stubFields.table(s), Endings: endingFields.table(s),
	}
	seen.Slots = slotsOf(s, &seen.Window)
	return seen
}

// Exists returns not_found for a record that does not.
func (s *Snapshot) Exists() error {
	if s.Log.Exists() || s.Err() != nil {
		return s.Err()
	}
	return events.Errorf(events.CodeNotFound, "there is no record %s", s.Record())
}

// Run returns a copy of the stored run in progress, or nil. It needs the agent's head alone.
func (s *State) Run() *Run { return decodeHead[AgentHead](s, PartAgent).Run }

// Has says whether a message of this id has been accepted. It needs no head.
func (s *State) Has(id string) bool { return messagesOf(s).Position(id) != 0 }

// Settled returns how much of the log the archive stage has folded, on the scale of
// [LogHead.Progress]. Only a repeated command asks, so it is fetched then.
func (tx *LogTx) Settled() int {
	window, _ := read[WindowHead](tx.state, headKey(PartWindow))
	return tx.Log.Base + window.Progress()
}

// AtRest says that no stage has work on the record, and that no run waits.
func (tx *EraseTx) AtRest() bool {
	settled := tx.Log.Base+tx.Window.Progress() == tx.Log.Progress()
	return settled && tx.Agent.Run == nil && len(tx.Agent.Queue) == 0
}
