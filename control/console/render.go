package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"sync"
)

var (
	//go:embed templates
	templateFiles embed.FS
	//go:embed assets/style.css
	style string
	//go:embed assets/script.js
	script string
)

// securityPolicy names the style sheet and the script by their hashes. 'self'
// would also admit whatever a model replies, since the proxy shares this origin.
var securityPolicy = "default-src 'none'; style-src " + hash(style) + "; script-src " + hash(script) +
	"; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func hash(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// templates are parsed when first needed, which for most commands is never.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(formats).Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) },
		"script": func() template.JS { return template.JS(script) },
	}).ParseFS(templateFiles, "templates/*.html"))
})

func (v *pageRequest) render(name string, page any) error {
	h := &v.http.Response.Header
	h.SetContentType("text/html; charset=utf-8")
	h.Set("Content-Security-Policy", securityPolicy)
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	// With no-referrer a browser would also hide the origin of the console's own forms.
	h.Set("Referrer-Policy", "same-origin")
	if v.Problem != nil {
		h.SetStatusCode(v.Problem.Status)
	}
	v.Page = page
	v.takeMessage()
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name+".html", v); err != nil {
		return err
	}
	v.http.SetBody(addTokens(relativeLinks(v.http, html.Bytes())))
	return nil
}
