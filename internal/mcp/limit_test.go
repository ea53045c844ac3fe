package mcp

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
)

func standInFor(id string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, id, standInCode, errTooLarge)
}

func TestBoundedStreams(t *testing.T) {
	const limit = 10_000
	long := strings.Repeat(`}]\"\\`, limit)
	fits := strings.Repeat("x", limit-1) + "\n"
	for name, c := range map[string]struct {
		bound    func(io.Reader, int) io.Reader
		in, want string
	}{
		"lines that fit": {boundLines, fits + "\r\n" + fits + "{}", fits + "\r\n" + fits + "{}"},
		"one byte over":  {boundLines, "x" + fits + "{}\n", "{}\n"},
		"the id first":   {boundLines, `{"id":"a","result":{"text":"` + long + `"}}` + "\n{}\n", standInFor(`"a"`) + "\n{}\n"},
		"the id last":    {boundLines, `{"result":{"id":1,"all":[{"text":"` + long + `"}]}, "id": 2}`, standInFor("2") + "\n"},
		"an error":       {boundLines, `{"error":{"message":"` + long + `"},"id":3}` + "\r\n", standInFor("3") + "\n"},
		"a request":      {boundLines, `{"id":1,"params":{"text":"` + long + `"},"method":"ping"}` + "\n{}\n", "{}\n"},
		"cut short":      {boundLines, `{"id":1,"result":{"text":"` + long, ""},

		"events that fit": {boundEvents, ": hello\r\n\r\nevent: endpoint\ndata: /m\n\ndata: {}", ": hello\r\n\r\nevent: endpoint\ndata: /m\n\ndata: {}"},
		"a long event": {boundEvents, "event: message\r\n: {\"\r\ndata: " + `{"result":{"text":"` + long + `"},"id":4}` + "\r\n\r\ndata: {}\n\n",
			"data: " + standInFor("4") + "\n\ndata: {}\n\n"},
		"an event of many lines": {boundEvents, "data: {\"result\":[\n" + strings.Repeat("data: 1,\n", limit) + "data: 1],\ndata:\"id\":5}\n\n",
			"data: " + standInFor("5") + "\n\n"},
	} {
		got, err := io.ReadAll(c.bound(iotest.OneByteReader(strings.NewReader(c.in)), limit))
		if err != nil || string(got) != c.want {
			t.Errorf("%s: got %.200q, %v; want %.200q", name, got, err, c.want)
		}
	}
}

func TestADroppedMessageIsNotHeld(t *testing.T) {
	megabyte := strings.Repeat("x", 1<<20)
	pieces := []io.Reader{strings.NewReader(`{"result":{"text":"`)}
	for range 32 {
		pieces = append(pieces, strings.NewReader(megabyte))
	}
	pieces = append(pieces, strings.NewReader(`"},"id":1}`))

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, err := io.ReadAll(boundLines(io.MultiReader(pieces...), 1<<20))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; err != nil || string(got) != standInFor("1")+"\n" || allocated > 16<<20 {
		t.Errorf("got %.200q, %v, with %d bytes allocated", got, err, allocated)
	}
}
