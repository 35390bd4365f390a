// Package live shows a run on a terminal. Events scroll by, and under them a few lines that
// are kept up to date show each seat, the queue, the progress and the spending.
package live

import (
	"io"
	"time"

	tea "charm.land/bubbletea/v2"

	"dispatchroom/internal/run"
)

// A View is a [run.Observer]. It reads no keys and leaves the terminal's modes alone, so Ctrl-C is the usual signal.
type View struct {
	program *tea.Program
	out     io.Writer
	ended   chan struct{}
}

// Start begins to draw. Call [View.Stop] before anything else is written to the terminal.
func Start(out io.Writer) *View {
	const framesPerSecond = 10
	v := &View{out: out, ended: make(chan struct{})}
	v.program = tea.NewProgram(model{}, tea.WithOutput(out), tea.WithInput(nil), tea.WithoutSignalHandler(), tea.WithFPS(framesPerSecond))
	go func() {
		defer close(v.ended)
		_, _ = v.program.Run() // the run goes on without its view
	}()
	return v
}

// Event prints a line above the view.
func (v *View) Event(e run.Event) {
	select {
	case <-v.ended:
		_, _ = io.WriteString(v.out, e.String()+"\n") // nowhere is left to report it
	default:
		v.program.Send(tea.Println(wrap(e, columns(v.out)))())
	}
}

// Status redraws the view.
func (v *View) Status(s run.Status) { v.program.Send(s) }

// Stop removes the view, and leaves the events.
func (v *View) Stop() {
	v.program.Send(run.Status{})
	v.program.Quit()
	<-v.ended
}

type model struct {
	status        run.Status
	width, height int
}

type tick struct{}

func nextSecond() tea.Cmd { return tea.Every(time.Second, func(time.Time) tea.Msg { return tick{} }) }

func (model) Init() tea.Cmd { return nextSecond() }

func (m model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case run.Status:
		m.status = msg
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tick:
		return m, nextSecond()
	}
	return m, nil
}

func (m model) View() tea.View {
	if m.status.Seats == nil {
		return tea.NewView("")
	}
	return tea.NewView(Frame(m.status, time.Now(), m.width, m.height))
}
