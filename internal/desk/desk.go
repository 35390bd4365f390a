// Package desk is the room's web page for people: what waits on them, who is
// doing what, and the forms with which they steer.
//
// Pages are rendered whole on the server and work without a script. With one,
// /events says when the room has changed, and the browser fetches its page
// again and patches in the difference. So there is one rendering of everything,
// and a browser that has missed any number of events needs only one fetch.
//
// The desk decides nothing: each form is one call to [room] as the person who is signed in.
package desk

import (
	"context"
	"errors"
	"net/http"

	"dispatchroom/internal/desk/signin"
	"dispatchroom/internal/serve"
	"dispatchroom/room"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
)

type desk struct {
	*serve.Server
	cookie string // its name
}

// A visit is one request of a person who is signed in.
type visit struct {
	*http.Request
	room   *room.Room
	me     *room.Seat
	secret string
}

func (v *visit) caller() *room.Caller { return v.room.As(v.me.Handle, record.ViaWeb) }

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
	s.Handle("/", (&desk{s, "desk-" + digest("cookie " + info.ID)[:8]}).routes())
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
		"POST /post":                    act(postMessage),
		"POST /answer":                  act(answerQuestion),
		"POST /heed":                    act(heed),
		"POST /pause":                   act(pause),
		"POST /rule":                    act(rule),
		"POST /invite":                  act(invite),
		"POST /people":                  act(seatPerson),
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

// refuse tells a signed-in person why not: as JSON for the script to put into their form, or else as a page.
func (d *desk) refuse(w http.ResponseWriter, v *visit, err error) {
	status, why := http.StatusInternalServerError, "The desk failed at this. The server's log has the cause."
	if refusal, ok := errors.AsType[*room.Error](err); ok {
		status, why = serve.Status(err), refusal.ForPerson()
	}
	if status == http.StatusUnauthorized {
		status = http.StatusConflict // it is the seat acted on that has ended: the visitor's was checked at the door
	} else if status >= http.StatusInternalServerError {
		d.Log.Error("the desk failed", "route", v.Pattern, "error", err)
	}
	if v.Method == http.MethodGet || !v.scripted() {
		p := v.page()
		p.Title, p.template, p.Data = "That did not work", "refusal", why
		if p.render(w, status) == nil {
			return
		}
	}
	serve.Error(w, status, why)
}

// scripted reports whether the desk's script sent the request, rather than the browser for a form.
func (v *visit) scripted() bool { return v.Header.Get("Accept") == "application/json" }
