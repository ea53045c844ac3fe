//go:build unix

package procs

import "syscall"

// probe fails if a TCP port is in use. A child has its parent's sockets until it execs,
// so a listener could keep the port busy after probe returns. This socket never
// listens, and with SO_REUSEADDR it is in no server's way on Linux, where Go also clones
// without ForkLock. Elsewhere that lock keeps it from children.
func probe(port int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(socket)
	if err := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return err
	}
	return syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
}
