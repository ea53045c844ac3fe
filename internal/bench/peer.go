//go:build linux

package main

import "context"

func peer(context.Context, *site) error { return nil }
