// Package stage runs core's rules against a store. It has the one loop that loads,
// claims, commits and publishes, and the topic and archive stages that run in it.
package stage
