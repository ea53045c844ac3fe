//go:build unix

package procs

import "syscall"

// probe fails if a TCP port is in use. No process may start meanwhile: a child has its
// parent's sockets until it execs, and would keep the port busy after probe returns.
// The net package takes ForkLock itself on some systems, so it cannot be used here.
func probe(port int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(socket)
	return syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
}
