// Package logs keeps what the agents of `dispatch run` print, for each need, in private files of bounded size.
//
// A need's log is one stream through all its runs. It is stored in parts, each named after the offset at
// which it begins, and only the last two are kept. So an offset keeps its meaning while the log grows.
package logs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

// PartSize is the size of one part. A log keeps at least this much of its end, and at most twice that.
const PartSize = 4 << 20

// A Log is the folder of one need's log, which need not exist.
type Log string

// Of returns a need's log. The room is named by its id, since a room's name may be a URL with a password.
func Of(home, roomID string, need int64) Log {
	return Log(filepath.Join(Folder(home, roomID), strconv.FormatInt(need, 10)))
}

// Folder returns the one that holds all of a room's logs.
func Folder(home, roomID string) string { return filepath.Join(home, "logs", filepath.Base(roomID)) }

// Exists reports whether an agent has been started for the need on this machine.
func (l Log) Exists() bool {
	starts, _ := l.parts() // what cannot be listed cannot be shown
	return len(starts) > 0
}

func (l Log) part(start int64) string {
	return filepath.Join(string(l), fmt.Sprintf("%012d.log", start))
}

// parts returns the offsets at which the parts begin, in order.
func (l Log) parts() (starts []int64, err error) {
	entries, err := os.ReadDir(string(l))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if start, err := strconv.ParseInt(strings.TrimSuffix(entry.Name(), ".log"), 10, 64); err == nil {
			starts = append(starts, start)
		}
	}
	slices.Sort(starts)
	return starts, err
}

// Size returns the offset of the log's end.
func (l Log) Size() (int64, error) {
	starts, err := l.parts()
	if len(starts) == 0 {
		return 0, err
	}
	last := starts[len(starts)-1]
	info, err := os.Stat(l.part(last))
	if err != nil {
		return 0, err
	}
	return last + info.Size(), nil
}

// Modified returns when the log was last written to, or the zero time.
func (l Log) Modified() time.Time {
	if starts, _ := l.parts(); len(starts) > 0 {
		if info, err := os.Stat(l.part(starts[len(starts)-1])); err == nil {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// A Chunk is a stretch of a log.
type Chunk struct {
	// Text is valid UTF-8. It is an agent's output, and may hold control characters.
	Text string `json:"text"`
	// From is where it begins. That is later than was asked for if the log has dropped its start.
	From int64 `json:"from"`
	// Next is the offset from which to read on.
	Next int64 `json:"next"`
}

// Read returns at most limit bytes from an offset. A negative offset counts from the end.
// It may return fewer although more are there: at the log's end, Next is From.
func (l Log) Read(offset int64, limit int) (Chunk, error) {
	size, err := l.Size()
	if err != nil || size == 0 {
		return Chunk{}, err
	}
	if offset < 0 {
		offset += size
	}
	starts, err := l.parts()
	if len(starts) == 0 {
		return Chunk{}, err
	}
	offset = max(starts[0], min(offset, size))
	data := make([]byte, min(int64(max(limit, utf8.UTFMax)), max(0, size-offset)))
	read := 0
	for _, start := range starts {
		at := offset + int64(read) - start
		if at < 0 || at >= PartSize || read == len(data) {
			continue
		}
		n, err := readAt(l.part(start), data[read:], at)
		if err != nil {
			return Chunk{}, err
		}
		read += n
	}
	data = wholeRunes(data[:read])
	return Chunk{strings.ToValidUTF8(string(data), "\uFFFD"), offset, offset + int64(len(data))}, nil
}

func readAt(path string, into []byte, at int64) (int, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil // it was dropped a moment ago, and the next read starts after it
	}
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }() // it was only read
	n, err := file.ReadAt(into, at)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

// wholeRunes leaves a character that has been cut for the next read.
func wholeRunes(data []byte) []byte {
	for i := len(data) - 1; i >= max(0, len(data)-utf8.UTFMax); i-- {
		if utf8.RuneStart(data[i]) && !utf8.FullRune(data[i:]) {
			return data[:i]
		}
	}
	return data
}

// A Writer adds to a log, which has one at a time. It is safe for concurrent use. Its writes
// never fail, so that a full disk ends no agent: [Writer.Close] returns the first failure.
type Writer struct {
	log Log

	mu   sync.Mutex
	file *os.File
	size int64
	err  error
}

// Append opens the log for writing, and makes it if it is new.
func (l Log) Append() (*Writer, error) {
	if err := os.MkdirAll(string(l), 0o700); err != nil {
		return nil, err
	}
	size, err := l.Size()
	if err != nil {
		return nil, err
	}
	w := &Writer{log: l, size: size}
	return w, w.open()
}

// open opens the part that holds the log's end, and drops those that are too old.
func (w *Writer) open() (err error) {
	start := w.size - w.size%PartSize
	if w.file, err = os.OpenFile(w.log.part(start), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	starts, err := w.log.parts()
	for _, old := range starts {
		if old < start-PartSize {
			_ = os.Remove(w.log.part(old)) // on Windows a reader may have it open, and the next part tries again
		}
	}
	return err
}

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for rest := p; len(rest) > 0 && w.err == nil; {
		var n int
		n, w.err = w.file.Write(rest[:min(int64(len(rest)), PartSize-w.size%PartSize)])
		rest, w.size = rest[n:], w.size+int64(n)
		if w.err == nil && w.size%PartSize == 0 {
			w.err = errors.Join(w.file.Close(), w.open())
		}
	}
	return len(p), nil
}

// Close ends the writing.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return errors.Join(w.err, w.file.Close())
}
