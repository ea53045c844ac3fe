package transcript

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/echo/echo/internal/provider"
	"github.com/echo/echo/internal/rawjson"
	"github.com/echo/echo/pkg/events"
)

// Formats of a file, beside those that [events] names.
const (
	formatText       = "text"
	formatCSV        = "csv"
	formatShareGPT   = "sharegpt"
	formatChatGPT    = "chatgpt"
	formatClaude     = "claude"
	formatClaudeCode = "claude-code"
	formatCodex      = "codex"
	formatAISDK      = "ai-sdk"
	formatLangChain  = "langchain"
)

// Formats lists what [Options.Format] may be.
func Formats() []string {
	return []string{
		events.FormatEcho, formatText, formatCSV, events.FormatOpenAI, events.FormatResponses, events.FormatAnthropic, events.FormatGemini,
		formatShareGPT, formatChatGPT, formatClaude, formatClaudeCode, formatCodex, formatAISDK, formatLangChain,
	}
}

// CheckFormat returns an [*events.Error] unless [Options.Format] may be this.
func CheckFormat(format string) error {
	if format != "" && !slices.Contains(Formats(), strings.ToLower(format)) {
		return provider.Invalid("format %.40q: want one of %s", format, strings.Join(Formats(), ", "))
	}
	return nil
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
	// Firm says that the file names the record, or has a unique id for it. Otherwise another
	// file may have the same name for another conversation.
	Firm bool
	// Heading is the record's, as far as the file has told by here.
	Heading
	// Message is expanded, has an id, and is a valid command.
	Message events.Message
	// File is left to the caller. Line is where the message starts, from 1.
	File string
	Line int
	// Last marks the end of a conversation that the file gives in one value.
	Last bool
	// Rewound marks a message that had left its conversation when it was exported.
	Rewound bool
	// Labels has the JSON of those [Options.Labels] that the message had.
	Labels map[string]string
}

// Reader reads the messages of a file. It holds one conversation at a time, or one agent's log.
type Reader struct {
	scan    scanner
	options Options
	// parse gives the next conversations. With an error it may still give those before it.
	parse  func() ([]conversation, error)
	parsed []conversation
	queue  []Item
	err    error
	// whole says that the last value was a whole conversation, and so the next is meant as one.
	whole bool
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
	reader.parse, reader.err = reader.begin, CheckFormat(o.Format)
	return reader
}

// Skipped is the error of a conversation that cannot be read. It yields no message, and the
// reading goes on after it.
type Skipped struct {
	Record string
	Cause  error
}

func (s *Skipped) Error() string {
	return fmt.Sprintf("skipped conversation %s: %v", s.Record, s.Cause)
}
func (s *Skipped) Unwrap() error { return s.Cause }

// Next returns the next message, and [io.EOF] after the last. Any other error names the line,
// and ends the reading unless it is a [*Skipped]. It holds an [*events.Error] if the file's
// content is at fault, with the code unknown_field for a shape that Echo does not know.
func (r *Reader) Next() (Item, error) {
	for len(r.queue) == 0 {
		if len(r.parsed) == 0 && r.err != nil {
			return Item{}, r.err
		}
		if len(r.parsed) == 0 {
			r.parsed, r.err = r.parse()
			continue
		}
		c := r.parsed[0]
		r.parsed = r.parsed[1:]
		record := r.recordOf(c) // also for a faulty one, so that mending it renames no other
		var err error
		r.queue, err = r.admit(record, c)
		if err != nil && !c.loose {
			return Item{}, &Skipped{Record: record, Cause: err}
		} else if err != nil {
			r.parsed, r.err = nil, err // the ids of the record's later messages depend on this one
		}
	}
	item := r.queue[0]
	r.queue = r.queue[1:]
	return item, nil
}

// begin finds out whether the file is JSON, a table or text.
func (r *Reader) begin() ([]conversation, error) {
	first, err := r.scan.peek()
	format := r.options.Format
	switch {
	case err != nil:
		return nil, err
	case format == formatCSV:
		return nil, r.beginTable()
	case format == formatText:
		r.parse = r.parseText
	case format == "" && first != '{' && first != '[':
		return r.parseFirstLine()
	default:
		r.parse = r.parseJSON
	}
	return nil, nil
}

func (r *Reader) parseJSON() ([]conversation, error) {
	v, err := r.scan.next()
	if err != nil {
		return nil, err
	}
	labels := takeLabels(&v, r.options.Labels)
	root := gjson.Parse(v.text)
	format := cmp.Or(r.options.Format, shapeOf(root))
	var c conversation
	switch format {
	case "":
		c.loose, err = !r.whole, atLine(v.line, unknownShape(root))
	case formatClaudeCode:
		return readLog(&r.scan, v, newClaudeLog())
	case formatCodex:
		return readLog(&r.scan, v, &codexLog{})
	case events.FormatResponses:
		c, err = parseResponses(r.withRestOfReply(v))
	default:
		c, err = parseConversation(v, root, format)
	}
	c.fault, r.whole = err, !c.loose
	if c.loose && len(c.items) > 0 {
		c.items[0].Labels = labels
	}
	return []conversation{c}, nil
}

func parseConversation(v value, root gjson.Result, format string) (conversation, error) {
	switch format {
	case events.FormatEcho:
		return parseEcho(v, root)
	case formatShareGPT:
		return parseShareGPT(v, root)
	case formatChatGPT:
		return parseChatGPT(v, root)
	case formatClaude:
		return parseClaude(v, root)
	case formatAISDK:
		return parseSaved(v, root, aiSDKMessages)
	case formatLangChain:
		return parseSaved(v, root, langChainMessages)
	}
	return parseRequest(v, root, format)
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
