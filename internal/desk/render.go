package desk

import (
	"embed"
	"html/template"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"

	"dispatchroom/internal/desk/views"
	"dispatchroom/internal/text"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

//go:embed templates assets
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(functions()).ParseFS(files, "templates/*.html"))
})

// render writes a page whole or not at all. Cleaning it after escaping takes
// the characters that hide or reorder text out of every field at once.
func render(w http.ResponseWriter, status int, name string, data any) error {
	var b strings.Builder
	if err := templates().ExecuteTemplate(&b, name, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text.Clean(b.String())) // a browser that has gone needs no answer
	return nil
}

// A page is what every template gets.
type page struct {
	Title   string
	Tab     string // in the navigation
	Data    any    // the template's own
	Room    string
	Me      *room.Seat
	Now     room.Time
	CSRF    string
	Query   string // in the search box
	Poll    bool   // it shows something that grows without a post
	Mark    string // of the room, no later than what the page shows; empty if the page is not live
	Pause   *room.Post
	Waiting []matter

	template string
	waiting  *room.Waiting
	left     room.Time // when the person's last absence began, until they have read of it
}

// A part is one value in a page, for a template that needs both.
type part struct {
	*page
	It any
}

// With returns a value as a part of the page.
func (p *page) With(it any) part { return part{p, it} }

// Tally counts the room's needs. A page that is not live has none.
func (p *page) Tally() room.Tally { return p.waiting.Tally }

// Version names the assets of this binary.
func (*page) Version() string { return assetVersion() }

func (p *page) render(w http.ResponseWriter, status int) error {
	return render(w, status, p.template, p)
}

func (v *visit) page() *page {
	return &page{Room: v.room.Name(), Me: v.me, CSRF: v.formToken(), Now: v.room.Now(), waiting: &room.Waiting{}}
}

// show makes a live page of a function that fills in its title, template and data.
func show(fill func(*visit, *page) error) handler {
	return func(w http.ResponseWriter, v *visit) (err error) {
		p := v.page()
		if p.Mark, err = views.Pulse(v.Context(), v.room, "", 0); err != nil {
			return err
		}
		if p.waiting, err = v.room.Waiting(v.Context(), v.me.Handle); err != nil {
			return err
		}
		p.Now, p.Pause = p.waiting.Now, p.waiting.RoomPause
		p.left = v.notePresence(w, p.Now)
		if p.Waiting, err = matters(v, p.waiting); err != nil {
			return err
		}
		if err := fill(v, p); err != nil {
			return err
		}
		return p.render(w, http.StatusOK)
	}
}

var assetTypes = map[string]string{
	"desk.css": "text/css; charset=utf-8", "views.css": "text/css; charset=utf-8", "work.css": "text/css; charset=utf-8",
	"desk.js": "text/javascript; charset=utf-8", "forms.js": "text/javascript; charset=utf-8", "icon.svg": "image/svg+xml",
}

var assetVersion = sync.OnceValue(func() string {
	var all strings.Builder
	names, _ := fs.Glob(files, "assets/*") // the pattern is well formed
	for _, name := range names {
		content, _ := files.ReadFile(name) // it was just listed
		all.Write(content)
	}
	return digest(all.String())[:10]
})

func asset(w http.ResponseWriter, v *visit) error {
	name := v.PathValue("name")
	if assetTypes[name] == "" {
		return rules.Refuse(rules.NotFound, "The desk has no such file.").Then("Go back to the desk.")
	}
	w.Header().Set("Content-Type", assetTypes[name]) // the system's own table may be wrong about scripts
	if v.URL.Query().Get("v") == assetVersion() {
		w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, v.Request, files, "assets/"+name)
	return nil
}
