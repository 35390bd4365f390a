package desk

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"dispatchroom/internal/testbin"
	"dispatchroom/room"
)

// A firefox is driven by Marionette, its own protocol: each message is JSON after its length and a colon.
type firefox struct {
	t    *testing.T
	conn net.Conn
	in   *bufio.Reader
}

// It chooses a port and writes it down, and looks up no name.
const firefoxSettings = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("fission.autostart", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
`

func openFirefox(t *testing.T) *firefox {
	testbin.Slow(t)
	path, profile := testbin.Program(t, "firefox-esr", "firefox"), t.TempDir()
	check(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxSettings), 0o600))
	cmd := exec.Command(path, "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = append(os.Environ(), "HOME="+profile)
	check(t, cmd.Start())
	f := &firefox{t: t}
	t.Cleanup(func() {
		if f.conn == nil || f.call("Marionette:Quit", struct{}{}, new(any)) != nil {
			_ = cmd.Process.Kill() // it may have died
		}
		_ = cmd.Wait() // only that it has ended matters
	})
	var port []byte
	for deadline := time.Now().Add(2 * patience); len(port) == 0 && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort")) // it is not there at first
	}
	equal(t, "whether Firefox listens", len(port) > 0, true)
	f.conn = must(net.Dial("tcp", "127.0.0.1:"+string(port)))(t)
	f.in = bufio.NewReader(f.conn)
	check(t, f.read(new(any))) // its greeting
	check(t, f.call("WebDriver:NewSession", struct{}{}, new(any)))
	return f
}

func (f *firefox) read(into any) error {
	var length int64
	_ = f.conn.SetDeadline(time.Now().Add(2 * patience)) // a closed connection fails the read too
	if _, err := fmt.Fscanf(f.in, "%d:", &length); err != nil {
		return err
	}
	return json.NewDecoder(io.LimitReader(f.in, length)).Decode(into)
}

func (f *firefox) call(command string, params, result any) error {
	message := must(json.Marshal([]any{0, 1, command, params}))(f.t)
	if _, err := fmt.Fprintf(f.conn, "%d:%s", len(message), message); err != nil {
		return err
	}
	var failure struct{ Message string }
	if err := f.read(&[]any{new(int), new(int), &failure, result}); err != nil || failure.Message == "" {
		return err
	}
	return fmt.Errorf("%s: %s", command, failure.Message)
}

// until waits for an expression to hold, across any navigation.
func (f *firefox) until(expression string) {
	f.t.Helper()
	var err error
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		var holds struct{ Value bool }
		if err = f.call("WebDriver:ExecuteScript", map[string]string{"script": `return document.readyState === "complete" && !!(` + expression + ")"}, &holds); holds.Value {
			return
		}
	}
	f.t.Fatalf("never came true: %s (%v)", expression, err)
}

func (f *firefox) write(selector, keys string) {
	f.t.Helper()
	var found struct{ Value map[string]string }
	check(f.t, f.call("WebDriver:FindElement", map[string]string{"using": "css selector", "value": selector}, &found))
	for _, id := range found.Value {
		check(f.t, f.call("WebDriver:ElementSendKeys", map[string]string{"id": id, "text": keys}, new(any)))
	}
}

func TestSigningInWithFirefox(t *testing.T) {
	t.Parallel()
	const enter = "\ue007"
	f, s := openFirefox(t), newStage(t)
	f.until(fmt.Sprintf("setTimeout(() => location.assign(%q))", s.link(room.Owner)))
	f.until(`/^desk-\w+\.localhost$/.test(location.hostname) && document.querySelector("button")`)
	f.write("button", enter)
	f.until(`document.querySelector("#live").textContent === "Live"`)

	s.status(s.agent("api"), "question", "Which port?")
	f.until(`document.title.startsWith("(1) ")`)
	f.write(".matter textarea", "8080")
	f.write(".matter .primary", enter)
	f.until(`document.querySelector("#all-clear")`)
	equal(t, "the answer", s.last().Words.Text, "8080")
}
