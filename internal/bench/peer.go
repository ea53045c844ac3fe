//go:build linux

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"

	"github.com/echo/echo/internal/testenv/procs"
)

// peer has one Python program use Echo, through the gateway, and LangChain, on the
// same Redis. It must run in the root of the repository.
func peer(ctx context.Context, s *site) error {
	port, err := procs.FreePort()
	if err != nil {
		return err
	}
	address := fmt.Sprint("127.0.0.1:", port)
	if _, err := s.startPipeline(ctx); err != nil {
		return err
	}
	if _, err := s.start(ctx, "gateway", "--http", address); err != nil {
		return err
	}
	texts := make([]string, 6000)
	for n := range texts {
		texts[n] = s.talk.message(0, 1, n).Text
	}
	input, _ := json.Marshal(texts) // strings only
	cmd := exec.CommandContext(ctx, s.python, "internal/bench/peer.py", "http://"+address, s.redis.URL, fmt.Sprint(s.rounds))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "PYTHONPATH=clients/python/src")
	return cmd.Run()
}
