package compact

import (
	"path"
	"slices"
	"strings"

	"github.com/echo/echo/pkg/events"
)

// How quiet a message must be before its parts become outlines. The order is that in which
// agents stop copying from them: what a model wrote into a call, it goes on using longest.
const (
	quietRemark    = 4 // the text beside a call
	quietResult    = 8
	quietReply     = 20
	quietArguments = 30
)

// turnSteps is how many steps a user's turn counts for, since most work moves on with it. So
// does being a stray, or of a finished topic.
const turnSteps = 5

// measureQuiet gives each entry its age and its quiet. That is the mean of its age and of the
// steps since a call last named the file that it is about. Age has a share, or all that was
// ever read of a busy file would stay.
func measureQuiet(entries []entry, late bool) {
	files, lastNamed := filesByUnit(entries), map[string]int{}
	age := 0
	if late {
		age++
	}
	for i := range slices.Backward(entries) {
		e := &entries[i]
		idle := age
		for _, file := range filesOf(e, files[e.Unit]) {
			if _, isNamed := lastNamed[file]; !isNamed {
				lastNamed[file] = age
			}
			idle = min(idle, lastNamed[file])
		}
		e.age, e.quiet = age, (age+idle)/2
		if e.Stray || e.Finished {
			e.quiet += turnSteps
		}
		switch e.Original.Role {
		case events.RoleAssistant:
			age++
		case events.RoleUser:
			age += turnSteps
		}
	}
	if reply := answeredReply(entries); reply != nil {
		reply.quiet = 0
	}
}

// answeredReply returns the reply that the user's latest message follows, or nil. It is part
// of the request that is being worked on: "Yes, do that".
func answeredReply(entries []entry) *entry {
	for i := len(entries) - 1; i > 0; i-- {
		if entries[i].Original.Role == events.RoleUser && entries[i-1].Original.Role == events.RoleAssistant {
			return &entries[i-1]
		}
	}
	return nil
}

// filesByUnit returns the files that each call of each unit names.
func filesByUnit(entries []entry) map[int][][]string {
	files := map[int][][]string{}
	for _, e := range entries {
		for _, call := range e.Original.ToolCalls {
			files[e.N] = append(files[e.N], filesNamed(call))
		}
	}
	return files
}

// filesOf returns the files of a result's own call, or of all the calls of a message.
func filesOf(e *entry, byCall [][]string) []string {
	if e.Original.Role != events.RoleTool {
		return slices.Concat(byCall...)
	}
	if e.Call < 0 || e.Call >= len(byCall) {
		return nil
	}
	return byCall[e.Call]
}

// filesNamed returns the files in the first lines of a call's values, without their
// folders, since one call names a file in full and the next from where it stands.
func filesNamed(call events.ToolCall) (files []string) {
	for _, value := range appendValues(nil, object(call.Arguments), 0) {
		first, _, _ := strings.Cut(value, "\n")
		for _, name := range names(first) {
			if isFile(name) {
				files = append(files, path.Base(name))
			}
		}
	}
	return files
}
