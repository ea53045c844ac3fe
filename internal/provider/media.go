package provider

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
)

// Rates say how a provider bills media, in tokens. Where its models differ, they
// are those of the dearer ones.
type Rates struct {
	// Image is the price of an image of this size.
	Image func(width, height int) int
	// Page is the price of a PDF's page, as its text and its picture.
	Page int
}

// Kinds of medium.
const (
	kindImage    = "image"
	kindAudio    = "audio"
	kindVideo    = "video"
	kindText     = "text"
	kindDocument = "application"
)

// What is taken for a medium that is only linked to, or whose header is unreadable.
const (
	guessedWidth, guessedHeight = 1280, 960
	guessedPages                = 2
	guessedAudioTokens          = 2000 // a minute
	guessedVideoTokens          = 6000 // 20 seconds
	guessedPageBytes            = 30 << 10
)

// Bytes for each token, at low bit rates: a second of sound has 32 tokens, and a
// second of video about 300.
const (
	waveBytes  = 500
	audioBytes = 125
	videoBytes = 100
	textBytes  = 3
)

// A medium is an image, a recording or a file in a message.
type medium struct {
	kind string
	// data is base64, and empty if the message only links to the medium.
	data string
	// lowDetail says that the provider is to scale an image down to lowDetailSide.
	lowDetail bool
}

const lowDetailSide = 512

// mediumOf recognises the object that holds a medium, in any of the formats.
func mediumOf(v gjson.Result) (medium, bool) {
	mime := rawjson.First(v, "mimeType", "mime_type", "media_type").Str
	if mime != "" && rawjson.Has(rawjson.First(v, "data", "fileUri", "file_uri")) && v.Get("type").Str != "text" {
		return medium{kind: kindOfMIME(mime), data: v.Get("data").Str}, true
	}
	switch v.Get("type").Str {
	case "image", "image_url", "input_image", "computer_screenshot":
		m := linked(kindImage, rawjson.First(v, "source.data", "image_url.url", "image_url", "data", "url").Str)
		m.lowDetail = rawjson.First(v, "image_url.detail", "detail").Str == "low"
		return m, true
	case "input_audio", "audio_url":
		return linked(kindAudio, rawjson.First(v, "input_audio.data", "audio_url.url", "audio_url", "data").Str), true
	case "video_url", "input_video_reference":
		return linked(kindVideo, rawjson.First(v, "video_url.url", "video_url").Str), true
	case "file", "input_file", "document_url":
		return linked(kindDocument, rawjson.First(v, "file.file_data", "file_data", "document_url").Str), true
	case "document":
		source := v.Get("source.type").Str
		return linked(kindDocument, v.Get("source.data").Str), source != "text" && source != "content"
	}
	return medium{}, false
}

// linked returns the medium at a source, which is base64, a data URL or a link.
func linked(kind, source string) medium {
	m, isData := mediumOfDataURL(source)
	switch {
	case isData && kind == kindDocument:
		return m
	case isData:
		return medium{kind: kind, data: m.data}
	case strings.Contains(source, "://"):
		return medium{kind: kind}
	}
	return medium{kind: kind, data: source}
}

func mediumOfDataURL(text string) (medium, bool) {
	rest, isData := strings.CutPrefix(text, "data:")
	if !isData {
		return medium{}, false
	}
	mime, data, isBase64 := strings.Cut(rest, ";base64,")
	return medium{kind: kindOfMIME(mime), data: data}, isBase64
}

func kindOfMIME(mime string) string {
	if ContainsAny(mime, "json", "xml", "yaml", "javascript") {
		return kindText
	}
	kind, _, _ := strings.Cut(mime, "/")
	return kind
}

// sniff tells the kind from the first bytes, as base64 shows them.
func (m medium) sniff() string {
	for _, start := range []string{"iVBOR", "/9j/", "R0lGOD", "UklGR"} {
		if strings.HasPrefix(m.data, start) {
			return kindImage
		}
	}
	if strings.HasPrefix(m.data, "JVBER") {
		return kindDocument
	}
	return ""
}

func (r Rates) mediumTokens(m medium) int {
	size := len(m.data) * 3 / 4
	switch {
	case m.lowDetail:
		return r.Image(lowDetailSide, lowDetailSide)
	case m.kind == kindImage:
		return r.Image(m.imageSize())
	case m.kind == kindAudio && size == 0:
		return guessedAudioTokens
	case m.kind == kindAudio && strings.HasPrefix(m.data, "UklGR"): // RIFF
		return 1 + size/waveBytes
	case m.kind == kindAudio:
		return 1 + size/audioBytes
	case m.kind == kindVideo && size == 0:
		return guessedVideoTokens
	case m.kind == kindVideo:
		return 1 + size/videoBytes
	case size == 0:
		return guessedPages * r.Page
	case m.kind == kindText:
		return 1 + size/textBytes
	}
	return m.pages() * r.Page
}

// decode returns up to limit of the medium's first bytes.
func (m medium) decode(limit int) []byte {
	data := m.data[:min(len(m.data), limit/3*4)]
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(data, "-_") {
		encoding = base64.RawURLEncoding
	}
	decoded, _ := encoding.DecodeString(strings.TrimRight(data, "=")) // what came before a bad byte will do
	return decoded
}

func (m medium) imageSize() (width, height int) {
	const smallHeader, jpegHeader = 1 << 10, 96 << 10 // a JPEG's size may follow a thumbnail
	var config image.Config
	var err error
	switch {
	case strings.HasPrefix(m.data, "iVBOR"):
		config, err = png.DecodeConfig(bytes.NewReader(m.decode(smallHeader)))
	case strings.HasPrefix(m.data, "R0lGOD"):
		config, err = gif.DecodeConfig(bytes.NewReader(m.decode(smallHeader)))
	default:
		config, err = jpeg.DecodeConfig(bytes.NewReader(m.decode(jpegHeader)))
	}
	if err != nil || config.Width == 0 || config.Height == 0 {
		return guessedWidth, guessedHeight
	}
	const longest = 1 << 15 // keeps a product of the two from overflowing
	return min(config.Width, longest), min(config.Height, longest)
}

var pdfPage = regexp.MustCompile(`/Type\s*/Page\b`)

// pages counts those of a PDF, unless it has compressed their objects.
func (m medium) pages() int {
	document := m.decode(len(m.data))
	count := len(pdfPage.FindAllIndex(document, -1))
	if count == 0 {
		return 1 + len(m.data)*3/4/guessedPageBytes
	}
	return count
}

// OpenAIRates are those of both of OpenAI's APIs. Its models bill an image by
// tiles of 512 pixels or by patches of 32, and this takes the larger figure.
var OpenAIRates = Rates{
	Page: 2000,
	Image: func(width, height int) int {
		const mostTiles, mostPatches = 8, 2500
		tiles := min(mostTiles, ((width+511)/512)*((height+511)/512))
		patches := min(mostPatches, ((width+31)/32)*((height+31)/32))
		return max(85+170*tiles, patches*6/5)
	},
}
