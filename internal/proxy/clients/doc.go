// Package clients tests the proxy with the providers' official Python SDKs, which know
// nothing of Echo but its base URL. docs/clients.md has the clients that CI does not run.
package clients
