package transition

import (
	"dispatchroom/room/rules"
)

func (s *step) config() error {
	if s.args.Name == rules.SettingAutonomy && s.e.V > 1 {
		return s.setAutonomy()
	}
	if s.args.Name == rules.SettingLand && s.e.V == 1 {
		return rules.Refuse(rules.Invalid, "Version 1 has no setting land.").Then("Upgrade dispatch.")
	}
	if !s.author.Chair {
		return rules.Refuse(rules.Forbidden, "Only a chair changes the settings.").Then("Ask the room's owner.")
	}
	settings, err := s.Head.Charter.Settings.With(s.args.Name, s.args.Value)
	s.charter().Settings = settings
	return err
}
