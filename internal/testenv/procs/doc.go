// Package procs runs nats-server, redis-server and Echo's programs as real
// processes on loopback, for tests and benchmarks. All but FreePort needs a Unix system.
package procs
