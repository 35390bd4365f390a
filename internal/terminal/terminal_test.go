package terminal

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOutputCannotSteerTheTerminal(t *testing.T) {
	const hostile = "a\x1b[2J\r\u009b31m\x7f\u202eé<b>"
	var plain, encoded strings.Builder
	if err := WriteText(&plain, hostile); err != nil || plain.String() != "a[2J\n31mé<b>\n" {
		t.Errorf("text: %q, %v", plain.String(), err)
	}
	if err := WriteJSON(&encoded, hostile); err != nil || encoded.String() != `"a\u001b[2J\r\u009b31m\u007f\u202eé<b>"`+"\n" {
		t.Errorf("JSON: %q, %v", encoded.String(), err)
	}
	var back string
	if err := json.Unmarshal([]byte(encoded.String()), &back); err != nil || back != hostile {
		t.Errorf("JSON reads back as %q, %v", back, err)
	}
}

func TestProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log, screen strings.Builder
		StartProgress(&log, "quick").Stop()
		slow := StartProgress(&log, "verifying")
		slow.Update(50, 200)
		time.Sleep(6 * time.Second)
		slow.Stop()
		if want := "verifying: 25% (50 of 200), 5s\n"; log.String() != want {
			t.Errorf("log: %q, want %q", log.String(), want)
		}

		redrawn := newProgress(&screen, "a", time.Second, true)
		time.Sleep(2500 * time.Millisecond)
		redrawn.Stop()
		redrawn.Stop()
		if want := "\ra: 1s\ra: 2s\r     \r"; screen.String() != want {
			t.Errorf("terminal: %q, want %q", screen.String(), want)
		}
	})
}
