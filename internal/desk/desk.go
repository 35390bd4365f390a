// Package desk is the room's web page for people: what waits on them, who is
// doing what, and the forms with which they steer.
//
// Pages are rendered whole on the server and work without a script. With one,
// /events says when the room has changed, and the browser fetches its page
// again and patches in the difference. So there is one rendering of everything,
// and a browser that has missed any number of events needs only one fetch.
//
// The desk decides nothing: each form is one call to [room] as the person who is
// signed in, on the condition that what the form is about is still as they saw it.
package desk

import (
	"cmp"
	"context"
	"net/http"

	"dispatchroom/internal/desk/diff"
	"dispatchroom/internal/desk/signin"
	"dispatchroom/internal/engine"
	"dispatchroom/internal/serve"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

type desk struct {
	*serve.Server
	roomID string
	cookie string       // its name
	diffs  *diff.Reader // nil if the server has no repository
}

// A visit is one request of a person who is signed in.
type visit struct {
	*http.Request
	room   *room.Room
	roomID string
	cookie string // the name of the sign-in's
	me     *room.Seat
	secret string
}

// A handler answers a visit, or returns why it did not.
type handler func(http.ResponseWriter, *visit) error

// Mount puts the desk at "/", and announces a sign-in link for the owner.
// The server has checked each request's Host, Origin and size before the desk sees it.
func Mount(ctx context.Context, s *serve.Server) error {
	info, err := s.Room.Info(ctx)
	if err != nil {
		return err
	}
	// Browsers share cookies between the ports of a host, so each room names its own.
	d := &desk{Server: s, roomID: info.ID, cookie: "desk-" + digest("cookie " + info.ID)[:8]}
	origin := (*engine.Engine)(s.Room).Origin()
	if tree := cmp.Or(origin.Project, origin.Tree); tree != nil && tree.InGit() {
		d.diffs = &diff.Reader{Repo: tree.Repo()}
	}
	s.Handle("/", d.routes())
	if info.Frozen {
		s.Log.Warn("the room is frozen, so nobody new can sign in to the desk")
		return nil
	}
	link, err := signin.NewLink(ctx, s.Room.As(room.Owner, record.ViaWeb), signin.Request{Address: s.URL()})
	if err != nil {
		return err
	}
	url := LinkURL(s.URL(), link)
	s.Announce(serve.Notice{Key: "desk", Value: url, Line: "Sign in to the desk (once; `dispatch desk` prints another link): " + url})
	return nil
}

func (d *desk) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /signin", d.offerSignIn)
	mux.HandleFunc("POST /signin", d.signIn)
	for pattern, h := range map[string]handler{
		"GET /{$}":                    show(home),
		"GET /waiting":                show(waitingPage),
		"GET /needs":                  show(needsPage),
		"GET /needs/new":              show(newNeedPage),
		"GET /n/{need}":               show(threadPage),
		"GET /n/{need}/edit":          show(editPage),
		"GET /n/{need}/review":        show(d.reviewPage),
		"GET /n/{need}/log":           show(logPage),
		"GET /team":                   show(teamPage),
		"GET /plan":                   show(planPage),
		"GET /stream":                 show(streamPage),
		"GET /search":                 show(searchPage),
		"GET /timeline":               show(timelinePage),
		"GET /graph":                  show(graphPage),
		"GET /seats":                  show(seatsPage),
		"GET /seats/{handle}":         show(seatPage),
		"GET /seats/{handle}/consent": show(consentPage),
		"GET /invite":                 show(invitePage),
		"GET /events":                 events,
		"GET /assets/{name}":          asset,

		"POST /needs":                   act(postNeed),
		"POST /needs/change":            act(changeSeveral),
		"POST /n/{need}/edit":           act(editNeed),
		"POST /n/{need}/work":           act(work),
		"POST /n/{need}/redact":         act(redact),
		"POST /plan":                    act(postPlan),
		"POST /post":                    act(postMessage),
		"POST /answer":                  act(answerQuestion),
		"POST /pause":                   act(pause),
		"POST /rule":                    act(rule),
		"POST /invite":                  act(invite),
		"POST /people":                  act(seatPerson),
		"POST /seats/extend":            act(extendAll),
		"POST /seats/{handle}/token":    act(newToken),
		"POST /seats/{handle}/approve":  act(approve),
		"POST /seats/{handle}/consent":  act(consent),
		"POST /seats/{handle}/extend":   act(extend),
		"POST /seats/{handle}/code":     act(newCode),
		"POST /seats/{handle}/link":     act(newLink),
		"POST /seats/{handle}/revoke":   act(revoke),
		"POST /seats/{handle}/withdraw": act(withdraw),
		"POST /signout":                 d.signOut,

		"/": func(http.ResponseWriter, *visit) error {
			return rules.Refuse(rules.NotFound, "The desk has no such page.").Then("Go back to the desk.")
		},
	} {
		mux.Handle(pattern, d.guard(h))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy+"script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'")
		h.Set("Referrer-Policy", "same-origin") // under no-referrer, a form's Origin would be null
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		mux.ServeHTTP(w, req)
	})
}

const policy = "default-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "

// guard lets only a signed-in person through, and only with forms that the desk gave to that browser.
func (d *desk) guard(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		v, err := d.visitor(req)
		if err != nil {
			d.turnAway(w, req, err, door{})
			return
		}
		if !d.Allow(w, v.me.Handle) {
			return
		}
		if req.Method != http.MethodGet && req.Method != http.MethodHead {
			err = v.checkForm()
		}
		if err == nil {
			err = h(w, v)
		}
		if err != nil && req.Context().Err() == nil {
			d.refuse(w, v, err)
		}
	})
}
