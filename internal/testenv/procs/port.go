package procs

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// reservations keeps the sockets of reserve open.
var reservations sync.Map

// FreePort returns a TCP port on loopback that stays free for the caller, also while
// its server restarts. It lies below those that the system gives to clients, and
// FreePort gives it to no one else, in any process, until this one ends.
func FreePort() (int, error) {
	var err error
	for range 1000 {
		port := 10_000 + rand.N(22_000)
		if err = reserve(port); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("no free port: %w", err)
}

// reserve holds the UDP port of the same number, as a lock that other processes see
// and that the system releases.
func reserve(port int) error {
	lock, err := net.ListenPacket("udp", address(port))
	if err != nil {
		return err
	}
	reservations.Store(port, lock)
	return probe(port)
}

func address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
