// Package transcript reads and writes files of conversations: Echo's own, the request
// bodies of each provider, ShareGPT's, and ChatGPT's exports.
package transcript
