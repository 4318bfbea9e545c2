// Package docs gives the console the parts of the manual that it shows.
package docs

import (
	_ "embed" // for the page
	"regexp"
	"strings"
)

//go:embed queries.md
var queriesPage string

// A Query is one of those in queries.md.
type Query struct {
	Title, SQL string
	Note       string // the text around it, without its markup
}

var (
	sqlBlock = regexp.MustCompile("(?s)```sql\n(.*?)\n```")
	markup   = regexp.MustCompile("\\[([^]]*)]\\([^)]*\\)|`|\\*\\*")
)

// Queries returns the query under each heading of the page, in order.
func Queries() (queries []Query) {
	for _, section := range strings.Split(queriesPage, "\n## ")[1:] {
		title, text, _ := strings.Cut(section, "\n")
		if block := sqlBlock.FindStringSubmatch(text); block != nil {
			note := markup.ReplaceAllString(sqlBlock.ReplaceAllString(text, ""), "$1")
			queries = append(queries, Query{Title: title, SQL: block[1], Note: strings.Join(strings.Fields(note), " ")})
		}
	}
	return queries
}
