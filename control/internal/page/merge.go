package page

import "slices"

// Map returns a page with each item converted.
func Map[T, U any](list List[T], convert func(T) U) List[U] {
	items := make([]U, len(list.Items))
	for i, item := range list.Items {
		items[i] = convert(item)
	}
	return List[U]{Items: items, NextCursor: list.NextCursor}
}

// Merge returns the requested page of several lists as one, given that page of each.
// It ends no later than any of them that has a next page, whose items could come first.
func Merge[T any](r Request, position func(T) Position, pages ...List[T]) List[T] {
	var items []T
	var end *Position
	for _, p := range pages {
		items = append(items, p.Items...)
		if p.NextCursor == nil {
			continue
		}
		next, _ := Parse(*p.NextCursor, "") // It is a cursor of ours.
		if end == nil || next.After.compare(*end) < 0 {
			end = next.After
		}
	}
	list := Of(slices.DeleteFunc(items, func(item T) bool { return end != nil && end.compare(position(item)) < 0 }), r, position)
	if list.NextCursor == nil && end != nil {
		list.NextCursor = end.Cursor()
	}
	return list
}
