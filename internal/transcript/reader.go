package transcript

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/provider/formats"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// Formats of a file, beside those that [events] names.
const (
	FormatText     = "text"
	FormatShareGPT = "sharegpt"
	FormatChatGPT  = "chatgpt"
)

// Formats lists what [Options.Format] may be.
func Formats() []string {
	return []string{
		events.FormatEcho, FormatText, events.FormatOpenAI, events.FormatResponses, events.FormatAnthropic,
		events.FormatGemini, FormatShareGPT, FormatChatGPT,
	}
}

// Options configure a [Reader].
type Options struct {
	// Format is one of [Formats]. If it is empty, the shape tells.
	Format string
	// Record names the first conversation that has no name, "transcript" if
	// empty. Later ones are Record-2, Record-3 and so on. Characters that an id
	// cannot have are replaced.
	Record string
	// Labels name fields that are no part of a message. They are taken from each
	// message that stands on its own, and given in [Item.Labels].
	Labels []string
}

// Item is one message of a file.
type Item struct {
	Record string
	// Heading is the record's, as far as the file has told by here.
	Heading
	// Message is expanded, has an id, and is a valid command.
	Message events.Message
	// Line is where the message starts, from 1.
	Line int
	// Last marks the end of a conversation that the file gives in one value.
	Last bool
	// Rewound marks a message that had left its conversation when it was exported.
	Rewound bool
	// Labels has the JSON of those [Options.Labels] that the message had.
	Labels map[string]string
}

// Reader reads the messages of a file. It holds one conversation at a time.
type Reader struct {
	scan    scanner
	options Options
	started bool
	text    bool
	queue   []Item
	err     error
	// loose is the record of messages that stand outside any conversation.
	loose string
	// named counts the conversations that asked for each record id.
	named map[string]int
	// history has, for each record, a hash of its messages so far.
	history  map[string][sha256.Size]byte
	headings map[string]Heading
}

// NewReader returns a reader of UTF-8, or of UTF-16 with a byte-order mark. Either may
// be compressed with gzip.
func NewReader(r io.Reader, o Options) *Reader {
	o.Format, o.Record = strings.ToLower(o.Format), cmp.Or(o.Record, "transcript")
	decoded := transform.NewReader(&unzipper{source: r}, unicode.BOMOverride(transform.Nop))
	reader := &Reader{
		scan: scanner{in: bufio.NewReaderSize(decoded, 64<<10), line: 1}, options: o,
		named: map[string]int{}, history: map[string][sha256.Size]byte{}, headings: map[string]Heading{},
	}
	if o.Format != "" && !slices.Contains(Formats(), o.Format) {
		reader.err = provider.Invalid("format %.40q: want one of %s", o.Format, strings.Join(Formats(), ", "))
	}
	return reader
}

// Next returns the next message, and [io.EOF] after the last. Any other error
// names the line and ends the reading; it is an [*events.Error] if the file's
// content is at fault. A conversation with an error yields no message.
func (r *Reader) Next() (Item, error) {
	for len(r.queue) == 0 {
		if r.err != nil {
			return Item{}, r.err
		}
		r.queue, r.err = r.read()
	}
	item := r.queue[0]
	r.queue = r.queue[1:]
	return item, nil
}

func (r *Reader) read() ([]Item, error) {
	if !r.started {
		c, err := r.scan.peek()
		if err != nil {
			return nil, err
		}
		r.started = true
		r.text = r.options.Format == FormatText || r.options.Format == "" && c != '{' && c != '['
	}
	if r.text {
		return r.readText()
	}
	v, err := r.scan.next()
	if err != nil {
		return nil, err
	}
	labels := takeLabels(&v, r.options.Labels)
	c, err := parseConversation(v, r.options.Format)
	if err != nil {
		return nil, err
	}
	items, err := r.admit(c)
	if len(items) > 0 && c.loose {
		items[0].Labels = labels
	} else if len(items) > 0 {
		items[len(items)-1].Last = true
	}
	return items, err
}

// takeLabels removes the named fields from v. That moves the offsets in it, which
// a single message does not need.
func takeLabels(v *value, names []string) (labels map[string]string) {
	for _, name := range names {
		if label := gjson.Get(v.text, name); label.Exists() {
			if labels == nil {
				labels = map[string]string{}
			}
			labels[name], v.text = label.Raw, rawjson.Unset(v.text, name)
		}
	}
	return labels
}

// jsonLine matches the start of an object or of one of its fields.
var jsonLine = regexp.MustCompile(`^(\[?\s*\{\s*("|$)|"\w+"\s*:)`)

func (r *Reader) readText() ([]Item, error) {
	text, err := r.scan.textLine()
	if err != nil {
		return nil, err
	}
	if r.options.Format == "" && jsonLine.MatchString(text) {
		return nil, badJSON(r.scan.line, "this looks like JSON, but the file does not start with { or [; if it is plain text, give the format text")
	}
	m := events.Message{Role: events.RoleUser, Text: text}
	return r.admit(conversation{loose: true, items: []Item{{Message: m, Line: r.scan.line}}})
}

// admit gives a conversation's messages their record and ids, and checks them.
func (r *Reader) admit(c conversation) ([]Item, error) {
	record := r.recordOf(c)
	var items []Item
	for _, item := range c.items {
		heading, err := r.head(record, c.heading)
		if err != nil {
			return nil, atLine(item.Line, err)
		}
		pieces, err := r.expand(record, item.Message)
		if err != nil {
			return nil, atLine(item.Line, err)
		}
		for _, piece := range pieces {
			items = append(items, Item{Record: record, Heading: heading, Message: piece, Line: item.Line, Rewound: item.Rewound})
		}
	}
	return items, nil
}

func (r *Reader) recordOf(c conversation) string {
	c.name = strings.Clone(c.name) // the id is kept, and would keep the whole conversation with it
	switch {
	case !c.loose:
		return r.newRecord(cmp.Or(c.name, r.options.Record))
	case c.name != "":
		r.named[c.name] = max(r.named[c.name], 1)
		return c.name
	case r.loose == "":
		r.loose = provider.SafeID(r.options.Record, formats.MaxIDBytes)
		r.named[r.loose] = max(r.named[r.loose], 1)
	}
	return r.loose
}

// newRecord returns a valid id that no earlier conversation of the file has.
func (r *Reader) newRecord(name string) string {
	base := provider.SafeID(name, formats.MaxIDBytes)
	record := base
	for r.named[record] > 0 {
		r.named[base]++
		record = provider.SafeID(fmt.Sprintf("%s-%d", base, r.named[base]), formats.MaxIDBytes)
	}
	r.named[record] = 1
	return record
}

// expand makes up a missing id from the message and all before it in its
// record. So a repeated line has a new id, and a file that has grown keeps its
// old ones.
func (r *Reader) expand(record string, m events.Message) ([]events.Message, error) {
	if m.Format != "" && len(m.Raw) > 0 {
		m.Raw = []byte(formats.LowerRole(gjson.GetBytes(m.Raw, "@ugly").Raw))
	}
	data, err := canonical(m)
	if err != nil {
		return nil, provider.Invalid("%v", err)
	}
	before := r.history[record]
	sum := sha256.Sum256(append(before[:], data...))
	r.history[record] = sum
	m.ID = cmp.Or(m.ID, "m"+hex.EncodeToString(sum[:10]))
	pieces, err := formats.Expand(m)
	if err != nil {
		return nil, err
	}
	for i := range pieces {
		if data, err = encodeMessage(&pieces[i]); err != nil {
			return nil, provider.Invalid("%v", err)
		}
		if _, err := events.ParseCommand(data); err != nil {
			return nil, err
		}
	}
	return pieces, nil
}

// canonical encodes m whatever the order of keys and the escapes in its file.
func canonical(m events.Message) ([]byte, error) {
	data, err := events.Marshal(m)
	if err != nil || len(m.Raw)+len(m.Metadata)+len(m.ToolCalls) == 0 {
		return data, err
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, err
	}
	return events.Marshal(tree)
}

// encodeMessage returns m as a command. If that is too large with both Raw and
// what was derived from it, m loses the latter, which Expand brings back.
func encodeMessage(m *events.Message) ([]byte, error) {
	data, err := events.Marshal(m)
	if err != nil || len(data) <= events.MaxCommandBytes || m.Format == "" {
		return data, err
	}
	*m = formats.Bare(*m)
	return events.Marshal(m)
}
