package transcript

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
)

const gzipMagic = "\x1f\x8b"

// An unzipper reads its source through gzip if that starts as gzip does. It looks at the
// first Read, so that making a [Reader] waits for no input.
type unzipper struct {
	source, plain io.Reader
	zipped        bool
}

func (u *unzipper) Read(into []byte) (n int, err error) {
	if u.plain == nil {
		err = u.open()
	}
	if err == nil {
		n, err = u.plain.Read(into)
	}
	if u.zipped && err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("unpack gzip: %w", err)
	}
	return n, err
}

func (u *unzipper) open() error {
	buffered := bufio.NewReader(u.source)
	start, err := buffered.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	u.zipped = string(start) == gzipMagic
	if !u.zipped {
		u.plain = buffered
		return nil
	}
	unpacked, err := gzip.NewReader(buffered)
	if err == nil {
		u.plain = unpacked
	}
	return err
}
