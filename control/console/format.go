package console

import (
	"bytes"
	"fmt"
	"html/template"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/goccy/go-json"

	"trimset.dev/trimset/analytics/compile"
	"trimset.dev/trimset/control/policy/phrase"
	"trimset.dev/trimset/wire"
)

// formats are the templates' functions. Each gives plain text, which the template escapes.
var formats = template.FuncMap{
	"percent":     phrase.Percent,
	"threshold":   compile.Threshold,
	"rules":       phrase.Rules,
	"bySegment":   phrase.BySegment,
	"share":       share,
	"count":       count,
	"counted":     counted,
	"bytes":       func(n int64) string { return humanize.IBytes(uint64(n)) },
	"millis":      func(ms float32) string { return figure(float64(ms)) + " ms" },
	"figure":      figure,
	"dollars":     dollars,
	"when":        func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05") },
	"date":        func(t time.Time) string { return t.UTC().Format("2 Jan 2006") },
	"words":       words,
	"capital":     capital,
	"text":        text,
	"asked":       func(q *wire.Question) string { return define(q).Asked() },
	"plain":       func(s string) string { return s }, // A template follows a pointer only to pass it to such a function.
	"list":        func(items ...any) []any { return items },
	"metric":      func(name string) string { return metricNames[name] },
	"questionURL": questionURL,
	"alertURL":    alertURL,
	"policyURL":   policyURL,
}

func count(n any) string {
	whole, _ := strconv.ParseInt(fmt.Sprint(n), 10, 64) // The templates pass integers of several types.
	return humanize.Comma(whole)
}

// counted is plural for any of the templates' integers.
func counted(n any, noun string) string {
	whole, _ := strconv.ParseUint(fmt.Sprint(n), 10, 64)
	return plural(whole, noun)
}

func plural(n uint64, noun string) string {
	return count(n) + " " + english.PluralWord(int(n), noun, "")
}

func share(part, whole uint64) string {
	if whole == 0 {
		return "-"
	}
	return phrase.Percent(float64(part) / float64(whole))
}

// figure keeps three digits, or all those before the point.
func figure(v float64) string {
	if math.Abs(v) >= 100 {
		return humanize.Comma(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

func dollars(v float64) string {
	if v != 0 && v < 0.01 {
		return "under $0.01"
	}
	return "$" + humanize.FormatFloat("#,###.##", v)
}

func words(name any) string { return strings.ReplaceAll(fmt.Sprint(name), "_", " ") }

func capital(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return s
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

// text shows a JSON string as itself, null as nothing, and any other value indented.
func text(raw json.RawMessage) string {
	var s string
	if len(raw) == 0 || json.Unmarshal(raw, &s) == nil {
		return s
	}
	var out bytes.Buffer
	if err := json.Indent(&out, raw, "", "  "); err != nil {
		return string(raw)
	}
	return out.String()
}

func questionURL(id, model string) string {
	return address(root+"/questions/"+id, url.Values{"model": {model}})
}

// policyURL takes the id of the version to show, if it is not the usual one.
func policyURL(id, model string, version ...any) string {
	return address(root+"/questions/"+id+"/policy", url.Values{"model": {model}, "version": {fmt.Sprint(version...)}})
}
