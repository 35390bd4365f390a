// Verifier checks an export or a receipt by docs/format.md, with the standard
// library alone: every signature, link and hash, but not the room's rules.
//
//	go run ./examples/verifier [-key FINGERPRINT] [-checkpoint FILE] FILE
package main

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

func main() {
	key := flag.String("key", "", "the `fingerprint` that the host's key must have")
	kept := flag.String("checkpoint", "", "a `file` with a checkpoint that the log must continue")
	if flag.Parse(); flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	root, err := verify(flag.Arg(0), *kept, *key)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println("OK, with the root", root)
}

var b64 = base64.StdEncoding.Strict()

func hash(parts ...[]byte) []byte {
	sum := sha256.Sum256(bytes.Join(parts, nil))
	return sum[:]
}

// readLines returns a file's lines that are not blank.
func readLines(path string) (lines []string, err error) {
	content, err := os.ReadFile(path)
	for line := range strings.Lines(strings.TrimPrefix(string(content), "\uFEFF")) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines, err
}

// A fault is what is wrong with an entry, or with none in particular if that is 0.
type fault struct {
	entry int
	error
}

func (f fault) Error() string { return fmt.Sprintf("entry %d: %v", f.entry, f.error) }

// A log is what its entries so far have settled.
type log struct {
	pin        string
	checkpoint string
	kept       tree // what the checkpoint says
	room       string
	version    int // of the last entry, which no later one goes below
	keys       map[string]ed25519.PublicKey
}

func verify(path, checkpointPath, pin string) (root string, err error) {
	l := &log{pin: pin, keys: map[string]ed25519.PublicKey{}}
	if checkpointPath != "" {
		lines, err := readLines(checkpointPath)
		if err != nil || len(lines) < 4 {
			return "", errors.Join(errors.New("that is no checkpoint"), err)
		}
		l.checkpoint = strings.Join(slices.Insert(lines, 3, ""), "\n")
	}
	lines, err := readLines(path)
	if err != nil {
		return "", err
	}
	if len(lines) == 0 {
		return "", fault{1, errors.New("it is missing")}
	}
	var head receiptHead
	if json.Unmarshal([]byte(lines[0]), &head) == nil && head.Receipt != 0 {
		return l.receipt(head, lines[1:])
	}
	return l.export(lines)
}

func (l *log) export(lines []string) (string, error) {
	var leaves [][]byte
	var wordless []int
	prev := ""
	for i, line := range lines {
		e, err := l.entry(line, i+1)
		if err == nil && (e.Prev != prev || e.proof != nil) {
			err = errors.New("it does not follow the entry before it")
		}
		if err != nil {
			return "", fault{i + 1, err}
		}
		leaves, prev = append(leaves, e.leaf), b64.EncodeToString(e.leaf)
		if e.Post.Verb == "r:redact" {
			wordless = slices.DeleteFunc(wordless, func(seq int) bool { return seq == seqOf(e.Post.Re) })
		}
		if e.wordless {
			wordless = append(wordless, e.Seq)
		}
	}
	switch {
	case len(wordless) > 0:
		return "", fault{wordless[0], errors.New("its words are missing, and nothing redacts it")}
	case l.kept.size > len(leaves):
		return "", fault{len(leaves) + 1, errors.New("it is missing, since the checkpoint has more")}
	case l.kept.size > 0 && rootOf(leaves[:l.kept.size]) != l.kept.root:
		return "", fault{0, errors.New("the log was rewritten since the checkpoint")}
	}
	return rootOf(leaves), nil
}

type entry struct {
	V, Seq                          int
	Room, Prev, ID, At, Seat, Words string
	Post                            struct {
		Verb, Re string
		Args     struct{ Handle, Key string }
	}

	leaf     []byte
	wordless bool
	proof    [][]byte
}

var errUnsupported = errors.New("a later version wrote it")

func hasNewMember(record []byte) bool {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(record, &members) // a malformed record has none
	for _, known := range strings.Fields("v room seq prev id at seat session via post words") {
		delete(members, known)
	}
	return len(members) > 0
}

// entry checks what an entry shows without its neighbours, and takes in the key that it gives.
func (l *log) entry(text string, seq int) (*entry, error) {
	var line struct {
		Record, Sig string
		Words       *string
		Proof       [][]byte
	}
	strict := json.NewDecoder(strings.NewReader(text))
	if strict.DisallowUnknownFields(); strict.Decode(&line) != nil || strict.InputOffset() != int64(len(text)) {
		return nil, errors.New("its line is malformed")
	}
	record, e := []byte(line.Record), &entry{wordless: line.Words == nil, proof: line.Proof}
	err := json.Unmarshal(record, e)
	if e.V > 2 || e.V == 2 && hasNewMember(record) {
		return nil, errUnsupported
	}
	if seq == 1 && e.Seat == "host" && e.Post.Verb == "r:open" {
		l.room, l.keys["host"] = e.Room, decode(e.Post.Args.Key)
	}
	at, _ := time.Parse(time.RFC3339, e.At)
	sig, key := decode(line.Sig), l.keys[e.Seat]
	switch {
	case err != nil || e.V < max(l.version, 1) || at.UnixMilli() <= 0 || at.UTC().Format("2006-01-02T15:04:05.000Z") != e.At:
		return nil, errors.New("its record is malformed")
	case e.Seq != seq || seqOf(e.ID) != seq || e.Room != l.room:
		return nil, errors.New("it is missing, or another stands in its place")
	case len(key) != ed25519.PublicKeySize || !ed25519.Verify(key, append([]byte("dispatch-room/v1\n"), record...), sig):
		return nil, errors.New("its author did not sign it")
	case !e.wordless && !salted(*line.Words, e.Words):
		return nil, errors.New("its words are not the ones that were signed, with their salt")
	}
	l.version = e.V
	if e.leaf = hash([]byte{0}, sig, record); e.Seat == "host" && e.Post.Verb == "r:seat" && e.Post.Args.Handle != "host" {
		l.keys[e.Post.Args.Handle] = decode(e.Post.Args.Key)
	}
	if seq == 1 {
		return e, l.recognise()
	}
	return e, nil
}

// decode returns nil for what is not base64.
func decode(s string) []byte {
	if b, err := b64.DecodeString(s); err == nil && b64.EncodeToString(b) == s {
		return b
	}
	return nil
}

func salted(words, sum string) bool {
	var w struct{ Salt string }
	return b64.EncodeToString(hash([]byte(words))) == sum && json.Unmarshal([]byte(words), &w) == nil && len(decode(w.Salt)) == 16
}

var uuidV7 = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-7([0-9a-f]{3})-([89ab][0-9a-f]{3})-([0-9a-f]{4})[0-9a-f]{8}$`)

// seqOf returns the seq inside an id, or 0.
func seqOf(id string) int {
	parts := uuidV7.FindStringSubmatch(id)
	if parts == nil {
		return 0
	}
	high, _ := strconv.ParseInt(parts[1], 16, 64)
	low, _ := strconv.ParseInt(parts[2]+parts[3], 16, 64) // the variant, 28 bits of seq, and 2 random ones
	return int(high<<28 | low>>2&(1<<28-1))
}

// recognise holds the host's key against what the reader already knew.
func (l *log) recognise() (err error) {
	if l.pin != "" && l.pin != "SHA256:"+base64.RawStdEncoding.EncodeToString(hash(l.keys["host"])) {
		return errors.New("its key is not the pinned one")
	}
	if l.checkpoint != "" {
		l.kept, err = l.openCheckpoint(l.checkpoint)
	}
	return err
}
