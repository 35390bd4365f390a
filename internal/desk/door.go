package desk

import (
	"crypto/sha256"
	"crypto/subtle"
	_ "embed"
	"encoding/base64"
	"encoding/hex"
	"html/template"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"dispatchroom/internal/desk/signin"
	"dispatchroom/room"
	"dispatchroom/room/rules"
)

// LinkURL returns the link that signs a person in at an address.
func LinkURL(address string, link *signin.Link) string {
	return strings.TrimRight(address, "/") + "/signin?link=" + link.Secret
}

// A door is what someone sees who is not signed in. It has nothing of the room,
// beyond whose link they hold.
type door struct {
	Style        template.CSS
	Script       template.JS // set if the browser is to move to a name of its own
	Shared       bool        // other local servers get this host's cookies
	Person, Link string
	BadLink      bool
	SignedOut    bool
	Unavailable  bool
}

// doorStyle is inline, since even the stylesheet needs a credential.
const doorStyle = `:root{color-scheme:light dark}
body{font:16px/1.55 Inter,system-ui,sans-serif;max-width:30rem;margin:18vh auto;padding:0 1.5rem;background:light-dark(#f6f5f1,#14171a);color:light-dark(#1f2429,#e4e7ea)}
h1{font-size:1.5rem;letter-spacing:-.02em}
pre{padding:.75rem 1rem;border-radius:.5rem;background:light-dark(#e9e7e0,#23282d)}
button{font:inherit;font-weight:600;padding:.6rem 1.2rem;border:0;border-radius:.5rem;cursor:pointer;background:light-dark(#17665a,#6cc9b6);color:light-dark(#fff,#0c1f1b)}
:focus-visible{outline:2px solid light-dark(#17665a,#6cc9b6);outline-offset:2px}`

//go:embed door.js
var doorScript string

func (d *desk) showDoor(w http.ResponseWriter, req *http.Request, status int, page door) {
	allow := func(inline string) string {
		sum := sha256.Sum256([]byte(inline))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	host := (&url.URL{Host: strings.ToLower(req.Host)}).Hostname()
	page.Style, page.Shared = doorStyle, host == "localhost" || net.ParseIP(host).IsLoopback()
	allowed := policy + "img-src data:; style-src " + allow(doorStyle)
	if page.Shared && d.OwnsLocalhost() {
		page.Script = template.JS(doorScript)
		allowed += "; connect-src http://*.localhost:*; script-src " + allow(doorScript)
	}
	w.Header().Set("Content-Security-Policy", allowed)
	if err := render(w, status, "door", page); err != nil {
		panic(err) // this page shows nothing that could make it fail
	}
}

func (d *desk) turnAway(w http.ResponseWriter, req *http.Request, err error, page door) {
	if room.CodeOf(err) == rules.Unavailable {
		d.Log.Error("the desk failed", "error", err) // it may name paths, which are not for strangers
		d.showDoor(w, req, http.StatusServiceUnavailable, door{Unavailable: true})
		return
	}
	d.showDoor(w, req, http.StatusUnauthorized, page)
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])
}

func (d *desk) visitor(req *http.Request) (*visit, error) {
	cookie, err := req.Cookie(d.cookie)
	if err != nil {
		return nil, err
	}
	me, err := signin.Visitor(req.Context(), d.Room, cookie.Value)
	return &visit{Request: req, room: d.Room, roomID: d.roomID, cookie: d.cookie, me: me, secret: cookie.Value}, err
}

// offerSignIn only asks. Chat apps, mail scanners and browsers fetch links
// unbidden, so a link is used up by a press of the button and by nothing else.
func (d *desk) offerSignIn(w http.ResponseWriter, req *http.Request) {
	link := req.URL.Query().Get("link")
	person, err := signin.PeekLink(req.Context(), d.Room, link)
	if v, unknown := d.visitor(req); unknown == nil && (err != nil || v.me.Handle == person.Handle) {
		http.Redirect(w, req, "/", http.StatusSeeOther)
	} else if err != nil {
		d.turnAway(w, req, err, door{BadLink: link != ""})
	} else {
		d.showDoor(w, req, http.StatusOK, door{Person: person.Handle, Link: link})
	}
}

func (d *desk) signIn(w http.ResponseWriter, req *http.Request) {
	secret, err := signin.StartVisit(req.Context(), d.Room, req.PostFormValue("link"))
	if err != nil {
		d.turnAway(w, req, err, door{BadLink: true})
		return
	}
	setCookie(w, req, d.cookie, secret, int(signin.VisitLife/time.Second))
	http.Redirect(w, req, "/", http.StatusSeeOther)
}

func (d *desk) signOut(w http.ResponseWriter, v *visit) error {
	if err := signin.EndVisit(v.Context(), d.Room, v.secret); err != nil {
		return err
	}
	setCookie(w, v.Request, d.cookie, "", -1)
	d.showDoor(w, v.Request, http.StatusOK, door{SignedOut: true})
	return nil
}

func setCookie(w http.ResponseWriter, req *http.Request, name, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: strings.HasPrefix(address(req), "https:"),
	})
}

// address is where the browser that posted a form sees the desk. Behind a proxy
// only its Origin tells, and the server has checked that this is one of its own.
func address(req *http.Request) string {
	switch origin := req.Header.Get("Origin"); {
	case strings.HasPrefix(origin, "http"):
		return origin
	case req.TLS != nil:
		return "https://" + req.Host
	}
	return "http://" + req.Host
}

// formToken is what each of a visit's forms carries. Only a page of the desk can have read it.
func (v *visit) formToken() string { return digest("form " + v.secret) }

func (v *visit) checkForm() error {
	if v.ParseForm() != nil || subtle.ConstantTimeCompare([]byte(v.PostForm.Get("csrf")), []byte(v.formToken())) != 1 {
		return rules.Refuse(rules.Forbidden, "This form is not from your present sign-in.").Then("Copy what you wrote, reload the page and send it again.")
	}
	return nil
}
