package desk

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	cdpage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"dispatchroom/internal/gittest"
	"dispatchroom/internal/pgtest"
	"dispatchroom/internal/testbin"
	"dispatchroom/room"
)

// All tests share one Chromium. Each room has a cookie and each server a port of its own, so they do not meet.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	gittest.Isolate()
	pgtest.Main(m)
	if chromium.stop != nil {
		chromium.stop()
	}
}

func startChromium(path string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("host-resolver-rules", "MAP "+proxyHost+" 127.0.0.1"), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	// These spare it the processes and the drawing that no page needs.
	options = append(options, chromedp.Flag("kiosk", true), chromedp.Flag("disable-site-isolation-trials", true), chromedp.Flag("disable-smooth-scrolling", true),
		chromedp.Flag("disable-features", "Translate,RenderDocument,BackForwardCache,SpareRendererForSitePerProcess,WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PaintHolding"))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	chromium.ctx, chromium.err = ctx, chromedp.Do(ctx)
	chromium.stop = func() {
		stop()
		stopAllocator()
	}
}

// A tab fails its test on any exception in the script, and on anything that the security policy blocks.
type tab struct {
	t   *testing.T
	ctx context.Context
}

const patience = 90 * time.Second

func openTab(t *testing.T) *tab {
	t.Helper()
	if testing.Short() {
		t.Skip("starts a browser")
	}
	path := testbin.Chromium(t)
	chromium.once.Do(func() { startChromium(path) })
	check(t, chromium.err)
	ctx, closeTab := chromedp.NewContext(chromium.ctx, chromedp.WithNewWindow(true))
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" {
				t.Errorf("in the browser: %s", m)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-read
	})
	b := &tab{t, ctx}
	b.do(chromedp.EmulateViewport(1440, 900))
	must(chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}))(t)
	// Without the slow refresh, only the event stream can bring a change.
	must(chromedp.Call(ctx, cdpage.AddScriptToEvaluateOnNewDocument, cdpage.AddScriptToEvaluateOnNewDocumentParams{Source: "window.setInterval = () => {}"}))(t)
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, steps...))
}

func (b *tab) eval(expression string) string {
	b.t.Helper()
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")")))(b.t)
}

// until waits for an expression to hold, across any navigation.
func (b *tab) until(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	for began := time.Now(); time.Since(began) < patience; time.Sleep(20*time.Millisecond + min(time.Since(began)/4, time.Second/2)) {
		if holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && !!(`+expression+")")); holds {
			return
		}
	}
	b.t.Fatalf("never came true: %s\n%s", expression, b.eval("document.body.innerText"))
}

func (b *tab) sees(selector, words string) {
	b.t.Helper()
	b.until("document.querySelector(%q).textContent.includes(%q)", selector, words)
}

func (b *tab) gone(selector string) {
	b.t.Helper()
	b.until("!document.querySelector(%q)", selector)
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.steady(selector)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// steady waits, as a person who reads would, until a control has stood still for a moment.
func (b *tab) steady(selector string) {
	b.t.Helper()
	b.until("!fetching && !(document.querySelector(%q).form?.steadyAt > performance.now())", selector)
}

// press moves the focus to a control with the Tab key, from the start of its section, and types there.
func (b *tab) press(selector, keys string) {
	b.t.Helper()
	b.until("document.querySelector(%q).checkVisibility()", selector)
	// The stops before the section that has it would only take time.
	b.eval(fmt.Sprintf(`(document.querySelector(%q).closest("section, form:not(section *)").querySelector("a, summary, button, input:not([type=hidden]), textarea").focus())`, selector))
	for range 50 {
		switch b.eval(fmt.Sprintf("document.activeElement.compareDocumentPosition(document.querySelector(%q)) & 6", selector)) {
		case "0":
			b.do(chromedp.KeyEvent(keys))
			return
		case "2": // it comes before
			b.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(kb.ModifierShift)))
		default:
			b.do(chromedp.KeyEvent(kb.Tab))
		}
	}
	b.t.Fatalf("Tab does not reach %s", selector)
}

// text returns the words of all that a selector finds.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return b.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map((e) => e.textContent.replace(/\s+/g, " ").trim()).join("|")`, selector))
}

func (b *tab) phone() { b.do(chromedp.EmulateViewport(375, 700)) }

func (b *tab) inZone(name string) {
	must(chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: name}))(b.t)
}

func (b *tab) write(selector, words string) {
	b.t.Helper()
	b.until("document.querySelector(%q)", selector)
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(words))
}

func (b *tab) value(selector string) string {
	b.t.Helper()
	return b.eval(fmt.Sprintf("document.querySelector(%q).value", selector))
}

// follow opens an address of the desk, and waits until the browser has moved to its private name.
func (b *tab) follow(address string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("window.leaving = true, setTimeout(() => location.assign(%q))", address))
	b.until(`!window.leaving && location.hostname.endsWith(".localhost")`)
}

// signIn follows a link, presses its button, and waits until the desk is live.
func (b *tab) signIn(link string) {
	b.t.Helper()
	b.follow(link)
	b.do(chromedp.Click(chromedp.CSS("button")))
	b.sees("#live", "Live")
}

// enter opens a page as the owner, with a sign-in that was made outside the browser.
func (b *tab) enter(s *stage, path string) {
	b.t.Helper()
	cookie := s.signIn(room.Owner).Jar.Cookies(must(url.Parse(s.url))(b.t))[0]
	private := strings.Replace(s.url, "127.0.0.1", "desk-000000000000.localhost", 1)
	must(chromedp.Call(b.ctx, network.SetCookie, network.SetCookieParams{Name: cookie.Name, Value: cookie.Value, URL: private}))(b.t)
	b.do(chromedp.Navigate(private + path))
	b.sees("#live", "Live")
}

func (b *tab) visit(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.eval("location.origin") + path))
	b.sees("#live", "Live")
}

func (b *tab) prefer(scheme string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))(b.t)
}
