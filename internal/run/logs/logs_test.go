package logs

import (
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func write(t *testing.T, l Log, text string) {
	t.Helper()
	w, err := l.Append()
	if err != nil {
		t.Fatal(err)
	}
	_, _ = w.Write([]byte(text))
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
}

func readAll(t *testing.T, l Log, offset int64, limit int) (all string, from int64) {
	t.Helper()
	var b strings.Builder
	for first := true; ; first = false {
		chunk, err := l.Read(offset, limit)
		if err != nil {
			t.Fatal(err)
		}
		if first {
			from = chunk.From
		}
		if chunk.Next == chunk.From {
			return b.String(), from
		}
		b.WriteString(chunk.Text)
		offset = chunk.Next
	}
}

func TestRunsFollowEachOtherAndNoCharacterIsCut(t *testing.T) {
	l := Of(t.TempDir(), "room", 3)
	if got, _ := readAll(t, l, 0, 10); got != "" || l.Exists() {
		t.Fatalf("a log that was never written has %q", got)
	}
	write(t, l, "première 日本語\n")
	write(t, l, "second\n")
	for limit := range 9 {
		if got, _ := readAll(t, l, 0, limit); got != "première 日本語\nsecond\n" {
			t.Errorf("by %d bytes it reads %q", limit, got)
		}
	}
	if got, _ := readAll(t, l, -7, 100); got != "second\n" {
		t.Errorf("its end reads %q", got)
	}
}

func TestALogIsBoundedAndPrivate(t *testing.T) {
	home := t.TempDir()
	l := Of(home, "room", 3)
	text := strings.Repeat("0123456789", PartSize*35/100)
	write(t, l, text[:PartSize])
	write(t, l, text[PartSize:])
	if got, from := readAll(t, l, 0, 1<<20+1); from != 2*PartSize || got != text[from:] {
		t.Errorf("it has %d bytes from %d", len(got), from)
	}
	err := filepath.WalkDir(filepath.Join(home, "logs"), func(path string, entry fs.DirEntry, err error) error {
		if info, _ := entry.Info(); runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
