package reply

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/echo/echo/internal/rawjson"
)

// An itemSlot is the place of one item in a streamed response.
type itemSlot struct {
	// tool names the function that the item calls. A nameless call has yet to say.
	tool     string
	nameless bool
	// item is set when it is done.
	item string
	// index is the client's output_index, once the item is shown.
	index int
	shown bool
}

// itemSlots finds the item that an event is about. Some servers give no
// output_index, and others change an item's id from event to event.
type itemSlots struct {
	all     []*itemSlot
	byIndex map[int64]*itemSlot
	byID    map[string]*itemSlot
}

// find returns nil for an event that is about no item.
func (s *itemSlots) find(event gjson.Result) *itemSlot {
	if index := event.Get("output_index"); rawjson.Has(index) {
		return s.byIndex[index.Int()]
	}
	return cmp.Or(s.byID[event.Get("item_id").Str], s.byID[event.Get("item.id").Str], s.byID[event.Get("item.call_id").Str])
}

// open takes the first event of an item.
func (s *itemSlots) open(event gjson.Result) *itemSlot {
	if s.all == nil {
		s.byIndex, s.byID = map[int64]*itemSlot{}, map[string]*itemSlot{}
	}
	item := event.Get("item")
	slot := &itemSlot{tool: toolOf(item)}
	slot.nameless = slot.tool == "" && item.Get("type").Str == "function_call"
	s.all = append(s.all, slot)
	if index := event.Get("output_index"); rawjson.Has(index) {
		s.byIndex[index.Int()] = slot
	}
	for _, id := range []string{item.Get("id").Str, item.Get("call_id").Str, event.Get("item_id").Str} {
		if id != "" {
			s.byID[id] = slot
		}
	}
	return slot
}

// note takes any other event. It may be the first of an item whose start the server
// has left out.
func (s *itemSlots) note(event gjson.Result, ofCall bool) {
	if s.find(event) == nil && rawjson.Has(rawjson.First(event, "output_index", "item_id")) {
		s.open(event).nameless = ofCall
	}
}

// finish takes the event with an item that is done, which may be its only one.
func (s *itemSlots) finish(event gjson.Result) {
	slot := s.find(event)
	if slot == nil {
		slot = s.open(event)
	}
	item := event.Get("item")
	slot.item, slot.tool, slot.nameless = item.Raw, toolOf(item), false
}

func toolOf(item gjson.Result) string {
	if item.Get("type").Str != "function_call" {
		return ""
	}
	return item.Get("name").Str
}

func (s *itemSlots) hasNamelessCall() bool {
	return slices.ContainsFunc(s.all, func(slot *itemSlot) bool { return slot.nameless })
}

// items returns those that are done, in the order in which they began.
func (s *itemSlots) items() []string {
	var items []string
	for _, slot := range s.all {
		if slot.item != "" {
			items = append(items, slot.item)
		}
	}
	return items
}
