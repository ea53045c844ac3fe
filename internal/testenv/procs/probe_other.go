//go:build !unix

package procs

import "net"

// probe fails if a TCP port is in use.
func probe(port int) error {
	listener, err := net.Listen("tcp", address(port))
	if err != nil {
		return err
	}
	return listener.Close()
}
