// Package text prepares words from users and servers for logs, replies and terminals.
package text

import (
	"strconv"
	"strings"
	"unicode"
)

// Line escapes what a terminal or a log reader would act on, line breaks included.
func Line(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// Clip shortens s to at most limit bytes, and marks the cut.
func Clip(s string, limit int) string {
	const mark = "..."
	switch {
	case len(s) <= limit:
		return s
	case limit <= len(mark):
		return ""
	}
	return strings.ToValidUTF8(s[:limit-len(mark)], "") + mark
}

// Count gives "1 pod" or "3 pods".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
