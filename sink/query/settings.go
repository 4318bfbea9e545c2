package query

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	// formatSetting matches those that shape a result's text.
	formatSetting = regexp.MustCompile(`^(output_format|format_csv|format_tsv|format_custom)_\w+$`)
	// plainSettings are the others that reach no row, file or host, and lift no limit.
	plainSettings = []string{
		"bool_false_representation", "bool_true_representation", "date_time_input_format", "date_time_output_format",
		"enable_http_compression", "extremes", "http_write_exception_in_output_format", "http_zlib_compression_level",
		"join_use_nulls", "log_comment", "low_cardinality_allow_in_native_format",
		"max_result_bytes", "max_result_rows", "network_compression_method", "network_zstd_compression_level", "result_overflow_mode", "session_timezone",
	}
	// protocolParams are the parts of an address that are no settings.
	protocolParams = []string{"client_protocol_version", "compress", "database", "default_format"}
	// ignoredParams are what clients send unasked, and do without.
	ignoredParams = []string{
		"add_http_cors_header", "buffer_size", "cancel_http_readonly_queries_on_client_close", "http_headers_progress_interval_ms",
		"query_id", "quota_key", "readonly", "send_progress_in_http_headers", "session_check", "session_id", "session_timeout", "wait_end_of_query",
	}
)

// limits are the settings that a query may only lower, with their highest values.
type limits map[string]float64

func (l limits) check(name, value string) error {
	if limit, ok := l[name]; ok {
		if n, err := strconv.ParseFloat(value, 64); err != nil || !(n >= 1 && n <= limit) { // 0 is no limit
			return refuseSetting("%s must be from 1 to %.0f", name, limit)
		}
		return nil
	}
	if slices.Contains(plainSettings, name) || formatSetting.MatchString(name) && name != "output_format_schema" { // which names a file
		return nil
	}
	return refuseSetting("%.64q cannot be set at /sql, which takes format settings and the few others that /openapi.json lists", name)
}

// params returns what is passed on of a client's, and the limits. Clients turn
// their own timeouts into settings, so one that is too high is not refused.
func (l limits) params(given url.Values) (url.Values, error) {
	params := url.Values{}
	for name, limit := range l {
		params.Set(name, strconv.FormatFloat(limit, 'f', 0, 64))
	}
	for name, values := range given {
		value := values[len(values)-1]
		_, limited := l[name]
		switch err := l.check(name, value); {
		case err == nil, slices.Contains(protocolParams, name), strings.HasPrefix(name, "param_"):
			params.Set(name, value)
		case !limited && !slices.Contains(ignoredParams, name):
			return nil, err
		}
	}
	return params, nil
}

const quotedText = `'(?:[^'\\]|\\.)*'`

var (
	// token matches a string, a quoted name, a word, or the start of what the server's formatter
	// never writes, and which could hide a quote: a comment, or a string of another kind.
	token = regexp.MustCompile(`(?s)` + quotedText + "|`(?:[^`\\\\]|\\\\.)*`" + `|\w+|(--|/[/*]|[#$"'` + "`" + `]|[^ -~])`)
	// assignment matches one item of a clause, and what follows it.
	assignment = regexp.MustCompile(`(?s)^ (\w+) = (` + quotedText + `|[\w.+-]+|\{\w+:\w+\})(,|[ )]|$)`)
)

// checkClauses checks every SETTINGS clause in a statement that formatQuerySingleLine wrote.
func (l limits) checkClauses(formatted string) error {
	for _, at := range token.FindAllStringSubmatchIndex(formatted, -1) {
		if at[2] >= 0 {
			return refuseSetting("cannot tell what this statement's SETTINGS are; send them as parameters of the address")
		}
		if formatted[at[0]:at[1]] != "SETTINGS" || slices.Contains([]string{"SHOW ", "SHOW CHANGED "}, formatted[:at[0]]) {
			continue
		}
		for rest, more := formatted[at[1]:], true; more; {
			m := assignment.FindStringSubmatch(rest)
			if m == nil {
				return refuseSetting("SETTINGS takes plain names and values at /sql, and not %.64q", strings.TrimSpace(rest))
			}
			if err := l.check(m[1], strings.Trim(m[2], "'")); err != nil {
				return err
			}
			rest, more = rest[len(m[0]):], m[3] == ","
		}
	}
	return nil
}
