package otlp

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"golang.org/x/net/http/httpguts"
)

// A setting has a variable for all signals, and one for traces that overrides it.
const (
	allSignals = "OTEL_EXPORTER_OTLP_"
	tracesOnly = "OTEL_EXPORTER_OTLP_TRACES_"
)

// Configured reports whether the environment names a collector.
func Configured(getenv func(string) string) bool {
	return getenv(allSignals+"ENDPOINT") != "" || getenv(tracesOnly+"ENDPOINT") != ""
}

type settings struct {
	url        string
	header     http.Header
	timeout    time.Duration
	json, gzip bool
	// tls is nil unless a certificate is named.
	tls *tls.Config
}

type environment struct {
	getenv func(string) string
	warn   func(error)
}

// get returns a setting's value, and the variable that gave it.
func (e environment) get(setting string) (value, variable string) {
	variable = tracesOnly + setting
	if strings.TrimSpace(e.getenv(variable)) == "" {
		variable = allSignals + setting
	}
	return strings.TrimSpace(e.getenv(variable)), variable
}

// ignore does not quote the value, which may be a credential.
func (e environment) ignore(variable string, cause error) {
	e.warn(fmt.Errorf("%s: %w", variable, cause))
}

func readSettings(e environment) (settings, error) {
	protocol, _ := e.get("PROTOCOL")
	compression, _ := e.get("COMPRESSION")
	address := e.address()
	s := settings{
		url:     address.String(),
		header:  e.header(),
		timeout: e.timeout(),
		json:    protocol == "http/json",
		gzip:    compression == "gzip",
		tls:     e.tls(),
	}
	if s.tls != nil && address.Scheme == "http" {
		return settings{}, errors.New("the collector's endpoint is plain HTTP, so it cannot take a certificate")
	}
	s.header.Set("Content-Type", typeProtobuf)
	if s.json {
		s.header.Set("Content-Type", typeJSON)
	}
	if s.gzip {
		s.header.Set("Content-Encoding", "gzip")
	}
	return s, nil
}

func (e environment) address() *url.URL {
	address := &url.URL{Scheme: "https", Host: "localhost:4318", Path: "/v1/traces"}
	text, variable := e.get("ENDPOINT")
	given, err := url.Parse(text)
	if err != nil {
		e.ignore(variable, errors.New("want a URL such as http://localhost:4318"))
		given = address
	} else if variable == allSignals+"ENDPOINT" {
		given.Path = path.Join(given.Path, address.Path)
	}
	address.Host, address.Path = given.Host, given.Path

	plain := given.Scheme == "http"
	if insecure, _ := e.get("INSECURE"); insecure != "" {
		plain = strings.EqualFold(insecure, "true")
	}
	if plain {
		address.Scheme = "http"
	}
	return address
}

func (e environment) header() http.Header {
	header := http.Header{"User-Agent": {"OTel OTLP Exporter Go/" + otlptrace.Version()}}
	text, variable := e.get("HEADERS")
	if text == "" {
		return header
	}
	for pair := range strings.SplitSeq(text, ",") {
		name, escaped, found := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		value, err := url.PathUnescape(escaped)
		if !found || err != nil || !httpguts.ValidHeaderFieldName(name) {
			e.ignore(variable, errors.New("want name=value, joined by commas"))
			continue
		}
		header.Set(name, strings.TrimSpace(value))
	}
	return header
}

func (e environment) timeout() time.Duration {
	const usual = 10 * time.Second
	text, variable := e.get("TIMEOUT")
	if text == "" {
		return usual
	}
	milliseconds, err := strconv.Atoi(text)
	if err != nil {
		e.ignore(variable, errors.New("want a number of milliseconds"))
		return usual
	}
	return time.Duration(milliseconds) * time.Millisecond
}

func (e environment) tls() *tls.Config {
	config := &tls.Config{RootCAs: e.authorities(), Certificates: e.clientCertificates()}
	if config.RootCAs == nil && config.Certificates == nil {
		return nil
	}
	return config
}

func (e environment) authorities() *x509.CertPool {
	file, variable := e.get("CERTIFICATE")
	if file == "" {
		return nil
	}
	pem, err := os.ReadFile(file)
	if err != nil {
		e.ignore(variable, err)
		return nil
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		e.ignore(variable, errors.New("the file has no certificate in PEM"))
		return nil
	}
	return pool
}

func (e environment) clientCertificates() []tls.Certificate {
	file, variable := e.get("CLIENT_CERTIFICATE")
	key, _ := e.get("CLIENT_KEY")
	if file == "" || key == "" {
		return nil
	}
	certificate, err := tls.LoadX509KeyPair(file, key)
	if err != nil {
		e.ignore(variable, err)
		return nil
	}
	return []tls.Certificate{certificate}
}
