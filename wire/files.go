package wire

import "bytes"

// cutMark stands where the content of a file was.
const cutMark = "…"

// signatures are how PNG, JPEG, GIF, WebP or WAV, and PDF files begin in base64.
var signatures = [...]string{"iVBORw0KGgo", "/9j/", `\/9j\/`, "R0lGOD", "UklGR", "JVBERi0"}

// minBareFile is how much base64 must follow a signature, so that a word or a
// path that begins alike is left alone.
const minBareFile = 24

// AppendWithoutFiles appends a state, which is JSON, as it may be stored: with
// "…" for the base64 of each data URL, and for all but the signature of a
// string that is an image or a PDF in base64. The result is no longer than state.
func AppendWithoutFiles(dst, state []byte) []byte {
	start := len(dst)
	dst = append(dst, state...)
	text := cutBase64(dst[start:], ";base64,", func([]byte) (int, int) { return 0, len(cutMark) })
	text = cutBase64(text, `"`, func(rest []byte) (int, int) {
		for _, signature := range signatures {
			if len(rest) > len(signature) && rest[0] == signature[0] && string(rest[:len(signature)]) == signature {
				return len(signature), len(signature) + minBareFile
			}
		}
		return 0, 0
	})
	return dst[:start+len(text)]
}

// cutBase64 shortens text in place. After each marker, file says how many bytes
// to keep and how long the base64 must be to be cut, or 0 if none is there.
func cutBase64(text []byte, marker string, file func(rest []byte) (keep, least int)) []byte {
	out, from := text[:0], 0
	for at := 0; ; {
		i := bytes.Index(text[at:], []byte(marker))
		if i < 0 {
			return append(out, text[from:]...)
		}
		at += i + len(marker)
		keep, least := file(text[at:])
		if least == 0 {
			continue
		}
		if n := base64Len(text[at:]); n >= least {
			out = append(append(out, text[from:at+keep]...), cutMark...)
			at += n
			from = at
		}
	}
}

// base64Len measures the base64 at the start of the rest of a JSON string. It
// goes on past a line break where PEM or MIME would have one.
func base64Len(text []byte) (n int) {
	for column := 0; n < len(text); {
		if isBase64[text[n]] {
			n, column = n+1, column+1
			continue
		}
		size := escapeAmong(text[n:], `\/`, `\u002B`, `\u002b`, `\u002F`, `\u002f`, `\u003D`, `\u003d`)
		if size > 0 {
			n, column = n+size, column+1
			continue
		}
		size = escapeAmong(text[n:], `\n`, `\r\n`)
		if size == 0 || column != 64 && column != 76 {
			break
		}
		n, column = n+size, 0
	}
	return n
}

// escapeAmong returns the length of the escape that text begins with, or 0.
func escapeAmong(text []byte, escapes ...string) int {
	for _, escape := range escapes {
		if bytes.HasPrefix(text, []byte(escape)) {
			return len(escape)
		}
	}
	return 0
}

// isBase64 has both alphabets, and the padding.
var isBase64 = func() (is [256]bool) {
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_=" {
		is[c] = true
	}
	return is
}()
