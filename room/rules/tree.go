package rules

// Children counts the needs directly below one.
type Children struct {
	All  int `json:"all"`
	Live int `json:"live"`
	Done int `json:"done"` // or closed as complete
}

// Inheritance names the nearest ancestors that keep a need waiting. Zero is none.
type Inheritance struct {
	Waits    int64 `json:"waits,omitzero"`
	Deferral int64 `json:"deferral,omitzero"`
}

// PassesOn returns what the need's children inherit.
func (n *Need) PassesOn() Inheritance {
	all := n.Inherits
	if n.Live() && len(n.Waits) > 0 {
		all.Waits = n.N
	}
	if n.State == Open && n.Defer != 0 {
		all.Deferral = n.N
	}
	return all
}

// Completes reports whether the need is an epic for the host to close.
func (n *Need) Completes() bool {
	return n.Epic && n.State == Open && n.Children.Live == 0 && n.Children.Done > 0
}

// EmptyEpic reports whether the need is an epic with no child that is done or could be.
func (n *Need) EmptyEpic() bool {
	return n.Epic && n.Children.Live+n.Children.Done == 0 && !n.Deferred()
}

// CheckWorkable refuses a need whose children are the work.
func CheckWorkable(n *Need) error {
	var why Reason
	switch {
	case n.Epic:
		why = Refuse(Conflict, "#%d is an epic, which nobody holds: it closes when its children are finished.", n.N)
	case n.Children.Live > 0:
		why = Refuse(Conflict, "#%d has live children, which come first.", n.N)
	default:
		return nil
	}
	return why.Then("Take one of them with claim(parent=%d).", n.N).OrRun("claim --parent %d", n.N)
}
