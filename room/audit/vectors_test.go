package audit_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/text/encoding/unicode"

	"dispatchroom/room/audit"
	"dispatchroom/room/record"
	"dispatchroom/room/rules"
	"dispatchroom/room/rules/transition"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func frozen(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", "vectors", name))
	check(t, err)
	return content
}

func verify(t testing.TB, content []byte, opts audit.Options) (*audit.Report, *audit.Fault) {
	t.Helper()
	report, err := audit.Verify(t.Context(), bytes.NewReader(content), opts)
	fault, ok := errors.AsType[*audit.Fault](err)
	if !ok {
		check(t, err)
	}
	return report, fault
}

// The set of version 1 is at the top, and each later one in a folder.
func TestFrozenVectors(t *testing.T) {
	for _, set := range []string{"", "v2/"} {
		agreesOn(t, set)
	}
}

func agreesOn(t *testing.T, set string) {
	var vectors []struct {
		File, Checkpoint, Key, Root string
		Fault                       audit.Kind
		Entry                       int64
	}
	check(t, json.Unmarshal(frozen(t, set+"vectors.json"), &vectors))
	for _, v := range vectors {
		opts := audit.Options{Key: v.Key}
		if v.Checkpoint != "" {
			var err error
			opts.Checkpoints, err = audit.ReadCheckpoints(bytes.NewReader(frozen(t, set+v.Checkpoint)))
			check(t, err)
		}
		report, fault := verify(t, frozen(t, set+v.File), opts)
		if fault == nil && report.Root != v.Root || fault != nil && (fault.Kind != v.Fault || fault.Entry != v.Entry) {
			t.Errorf("%s%+v: got %+v, %+v", set, v, report, fault)
		}
	}
}

func stepsOf(t testing.TB, export []byte) (all []*audit.Step) {
	replay := audit.NewReplay(audit.Options{})
	defer replay.Close()
	_, err := replay.Run(t.Context(), audit.NewLines(bytes.NewReader(export)), func(s *audit.Step) error {
		all = append(all, s)
		return nil
	})
	check(t, err)
	return all
}

func TestTheFormatPageListsEveryVerbRulingAndMember(t *testing.T) {
	content, err := os.ReadFile(filepath.Join("..", "..", "docs", "format.md"))
	check(t, err)
	rows := map[string]bool{} // the names in each table row's first cell
	for line := range strings.Lines(string(content)) {
		if cells := strings.Split(line, "|"); len(cells) > 2 {
			for i, name := range strings.Split(cells[1], "`") {
				rows[name] = rows[name] || i%2 == 1
			}
		}
	}
	names := slices.Clone(rules.Rulings)
	for _, verb := range transition.Verbs()[1:] { // the first is a message's, which is empty
		names = append(names, string(verb))
	}
	for _, object := range []any{record.Record{}, record.Post{}, record.Args{}, record.Words{}} {
		for field := range reflect.TypeOf(object).Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	for _, name := range names {
		if !rows[name] {
			t.Errorf("docs/format.md has no row for %s", name)
		}
	}
	for name, listed := range rows {
		if listed && strings.Contains(name, ":") && !slices.Contains(names, name) {
			t.Errorf("docs/format.md lists %s, which is no verb", name)
		}
	}
}

// Each byte is changed in one bit, or to a byte that a lenient reader would pass over.
func TestEveryChangedByteIsRefusedAndItsEntryNamed(t *testing.T) {
	if testing.Short() {
		t.Skip("it verifies thousands of files")
	}
	for _, name := range []string{"short.jsonl", "receipt.jsonl"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sound, line := frozen(t, name), int64(1)
			for at, was := range sound {
				others := []byte{[]byte{was ^ 1, was ^ 0x20, " \n\r\t\\=\"\x00"[at%8]}[at%3]}
				if others[0] == was {
					others[0] = was ^ 1
				}
				if was == '\n' || sound[at+1] == '=' { // base64 has spare bits there
					others = []byte{' ', '\r', '\t', was + 1, was + 2, was - 1}
				}
				for _, b := range others {
					_, fault := verify(t, slices.Concat(sound[:at], []byte{b}, sound[at+1:]), audit.Options{})
					if fault == nil || name == "short.jsonl" && fault.Entry != line {
						t.Fatalf("with %q for %q at byte %d, on line %d: %v", b, was, at, line, fault)
					}
				}
				if was == '\n' {
					line++
				}
			}
		})
	}
}

// reencoded is what another JSON library makes of each line: sorted members, spaces, and \u for all but ASCII.
func reencoded(t *testing.T, file []byte) []byte {
	var out bytes.Buffer
	for line := range bytes.Lines(file) {
		var members map[string]any
		check(t, json.Unmarshal(line, &members))
		if _, has := members["words"]; !has && members["record"] != nil {
			members["words"] = nil
		}
		spaced, err := json.MarshalIndent(members, "", " ")
		check(t, err)
		for _, unit := range utf16.Encode([]rune(strings.ReplaceAll(string(spaced), "\n", ""))) {
			if unit < 0x80 {
				out.WriteByte(byte(unit))
			} else {
				fmt.Fprintf(&out, `\u%04X`, unit)
			}
		}
		out.WriteByte('\n')
	}
	return out.Bytes()
}

func asPeopleSaveIt(t *testing.T, file []byte) map[string][]byte {
	crlf := bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n"))
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(crlf)
	check(t, err)
	return map[string][]byte{
		"CRLF": crlf, "a BOM": append([]byte("\uFEFF"), file...), "UTF-16": wide, "no last line end": bytes.TrimSpace(file),
		"blank lines": slices.Concat([]byte("\n \n"), bytes.ReplaceAll(file, []byte("\n"), []byte(" \n\n")), []byte("  ")),
	}
}

func TestFilesAsPeopleSaveThemVerifyAlike(t *testing.T) {
	for _, name := range []string{"short.jsonl", "receipt.jsonl"} {
		want, _ := verify(t, frozen(t, name), audit.Options{})
		variants := asPeopleSaveIt(t, frozen(t, name))
		variants["another library"] = reencoded(t, frozen(t, name))
		for how, variant := range variants {
			if got, fault := verify(t, variant, audit.Options{}); !reflect.DeepEqual(got, want) {
				t.Errorf("%s with %s: %v", name, how, fault)
			}
		}
	}
	checkpoint := frozen(t, "checkpoint.txt")
	for how, variant := range asPeopleSaveIt(t, slices.Concat(checkpoint, checkpoint)) {
		kept, err := audit.ReadCheckpoints(bytes.NewReader(variant))
		if err != nil || len(kept) != 2 || kept[1].Note != string(checkpoint) {
			t.Errorf("two checkpoints with %s: %+v, %v", how, kept, err)
		}
	}
	report, _ := verify(t, frozen(t, "short.jsonl"), audit.Options{})
	for _, key := range []string{report.HostKey, report.Fingerprint + "\r\n", strings.Replace(report.Fingerprint, "SHA", "sha", 1) + "=", report.Fingerprint[7:]} {
		if _, fault := verify(t, frozen(t, "short.jsonl"), audit.Options{Key: key}); fault != nil {
			t.Errorf("the key %q: %v", key, fault)
		}
	}
}

func TestAWitnessMayCosignACheckpoint(t *testing.T) {
	secret, _, err := note.GenerateKey(nil, "witness.example.com")
	check(t, err)
	witness, err := note.NewSigner(secret)
	check(t, err)
	text, hosts, _ := strings.Cut(string(frozen(t, "checkpoint.txt")), "\n\n")
	cosigned, err := note.Sign(&note.Note{Text: text + "\n"}, witness)
	check(t, err)
	for signatures, holds := range map[string]bool{hosts: true, "": false} {
		kept, err := audit.ReadCheckpoints(strings.NewReader(string(cosigned) + signatures))
		check(t, err)
		if _, fault := verify(t, frozen(t, "short.jsonl"), audit.Options{Checkpoints: kept}); (fault == nil) != holds {
			t.Errorf("with the host's signature %q: %v", signatures, fault)
		}
	}
}
