package main

// All of this is invented, and none of it is medical advice.

type doctor struct {
	ID        string   `json:"id"`
	Name      string   `json:"name"`
	Specialty string   `json:"specialty"`
	Slots     []string `json:"slots"`
}

var doctors = []doctor{
	{"d1", "Dr Example", "General practice", []string{"Monday 09:00", "Monday 14:30"}},
	{"d2", "Dr Sample", "Ear, nose and throat", []string{"Tuesday 10:00", "Thursday 16:00"}},
	{"d3", "Dr Placeholder", "Dermatology", []string{"Wednesday 11:15"}},
}

var guidelines = []struct {
	words []string
	text  string
}{
	{[]string{"throat", "cough", "ear"}, "Throat and ears: ask how long it has lasted, and about fever, cough and trouble swallowing. " +
		"After three days, offer a visit in ear, nose and throat."},
	{[]string{"fever", "temperature"}, "Fever: ask how long it has lasted. After two days, offer a visit in general practice."},
	{[]string{"rash", "itch", "skin"}, "Skin: ask whether it is spreading, and offer a visit in dermatology."},
	{[]string{"chest", "breath", "faint"}, "Chest pain, short breath or fainting: book nothing, and tell the patient to call the emergency number now."},
}
