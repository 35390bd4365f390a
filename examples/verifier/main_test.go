package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestItAgreesOnEveryVector(t *testing.T) {
	for _, set := range []string{"", "v2"} {
		agreesOn(t, filepath.Join("..", "..", "room", "audit", "testdata", "vectors", set))
	}
}

func agreesOn(t *testing.T, dir string) {
	var vectors []struct {
		File, Checkpoint, Key, Fault, Root string
		Entry                              int
		Rules                              bool
	}
	content, err := os.ReadFile(filepath.Join(dir, "vectors.json"))
	if err := errors.Join(err, json.Unmarshal(content, &vectors)); err != nil || len(vectors) == 0 {
		t.Fatal("no vectors: ", err)
	}
	for _, v := range vectors {
		if v.Checkpoint != "" {
			v.Checkpoint = filepath.Join(dir, v.Checkpoint)
		}
		root, err := verify(filepath.Join(dir, v.File), v.Checkpoint, v.Key)
		found, isFault := errors.AsType[fault](err)
		agrees := isFault && found.entry == v.Entry && errors.Is(found.error, errUnsupported) == (v.Fault == "unsupported")
		if v.Fault == "" || v.Rules {
			agrees = err == nil && (v.Rules || root == v.Root)
		}
		if !agrees {
			t.Errorf("%s: %+v: got %q, %v", dir, v, root, err)
		}
	}
}

func TestItSharesNoCodeWithTheRoom(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}").Output()
	if got := strings.TrimSpace(string(out)); err != nil || got != "dispatchroom/examples/verifier" {
		t.Fatalf("it is built from %q (%v)", got, err)
	}
}
