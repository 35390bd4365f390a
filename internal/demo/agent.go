package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// contents is the page on whose last line two agents meet.
const contents = "manual/index.md"

// thinking is how long each step of an agent's takes, so that a person can follow.
const thinking = 500 * time.Millisecond

// An agent is one run of the script, in a need's worktree.
type agent struct {
	ctx     context.Context
	program string
	err     error
}

// Act is the demo's agent. It does what its prompt asks, and reports with the dispatch binary at program.
func Act(ctx context.Context, program string, prompt io.Reader) error {
	asked, err := io.ReadAll(prompt)
	title := regexp.MustCompile(`(?m)^Need #\d+:\n> (.*)$`).FindSubmatch(asked)
	if err != nil || title == nil || os.Getenv("DISPATCH_ROOM") != Room {
		return errors.New("only `dispatch demo` starts its agent")
	}
	a := &agent{ctx: ctx, program: program}
	if markers := regexp.MustCompile(`(?m)^[<=>]{7}.*\n`); markers.MatchString(read(contents)) {
		a.step("Keeping both lines", contents, markers.ReplaceAllString(read(contents), ""))
		a.done("The page, and the contents with both sides of the conflict")
	} else {
		a.work(string(title[1]))
	}
	return a.err
}

func (a *agent) work(title string) {
	switch {
	case strings.Contains(title, "Outline"):
		a.step("Writing the contents", contents, "# Contents\n\n")
		a.done("An empty table of contents")
	case strings.Contains(title, "adding"):
		a.page("add", "Adding an expense", "Run `tally add 4.50 coffee`.")
	case strings.Contains(title, "export"):
		a.page("export", "Exporting", "Run `tally export > expenses.csv`.")
	case strings.Contains(title, "installing") && read("INSTALL.md") == "":
		a.step("Writing the first half", "INSTALL.md", "# Installing\n\n")
		a.err = errors.Join(a.err, errors.New("the script crashes here, on purpose"))
	case strings.Contains(title, "installing"):
		a.step("Going on from the saved half", "INSTALL.md", read("INSTALL.md")+"Put `tally` on your PATH.\n")
		a.done("INSTALL.md")
	default:
		a.step("Writing the news", "NEWS.md", "Tally has a manual now.\n")
		a.done("NEWS.md")
	}
}

func (a *agent) page(name, heading, text string) {
	a.step("Writing the page", "manual/"+name+".md", "# "+heading+"\n\n"+text+"\n")
	a.step("Adding it to the contents", contents, read(contents)+fmt.Sprintf("- [%s](%s.md)\n", heading, name))
	a.done("The page, and its line in the contents")
}

// read returns nothing for a file that is not there yet.
func read(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func (a *agent) step(doing, path, content string) {
	a.dispatch("status", doing)
	time.Sleep(thinking)
	a.err = errors.Join(a.err, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666))
}

func (a *agent) done(shipped string) { a.dispatch("done", "--shipped", shipped) }

func (a *agent) dispatch(arguments ...string) {
	if a.err == nil {
		cmd := exec.CommandContext(a.ctx, a.program, append(arguments, "--as", os.Getenv("DISPATCH_SEAT"))...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		a.err = cmd.Run()
	}
}
