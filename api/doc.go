// Package api holds the descriptions of Echo's interfaces, and the tests that
// keep them true: openapi.yaml for the gateway, asyncapi.yaml for the subjects,
// schemas.yaml for the JSON of both, and examples.json for clients.
//
// The gateway's own tests hold each of its routes and answers to openapi.yaml.
package api
