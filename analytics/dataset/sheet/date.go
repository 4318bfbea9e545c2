package sheet

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// An Order says how a file writes a date such as 01/02/2026.
type Order string

// The orders.
const (
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
)

// Dates reads a column of dates. Any row can settle the order of day and month
// for the others, so read the whole column, check Settled, and only then read
// it again for its values.
type Dates struct {
	Order Order          // empty to learn it from the rows
	Zone  *time.Location // of a time that names none; nil is UTC

	settledBy int   // the line that Order was learned from
	ambiguity error // about the first date that reads both ways
}

var (
	clock       = regexp.MustCompile(`(?:T|,? +|,? AT )(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?) ?([AP]M)? ?(?:Z|(UTC|GMT))? ?([-+]\d\d(?::?\d\d)?)?$`)
	weekday     = regexp.MustCompile(`^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*,? `)
	punctuation = regexp.MustCompile(`(?:ST|ND|RD|TH)?[-/., ]+`)
	serial      = regexp.MustCompile(`^[2-7]\d{4}([.,]\d+)?$`)
	unix        = regexp.MustCompile(`^1\d{9}(\d{3})?$`)

	plainLayouts = []string{"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2 Jan 06", "Jan 2 06", "2006 Jan 2"}
)

// Read returns the time in a cell.
func (d *Dates) Read(r Row, column int) (time.Time, error) {
	cell, zone := r.Text(column), cmp.Or(d.Zone, time.UTC)
	if t, ok := standard(cell, zone); ok {
		return t.UTC(), nil
	}
	if t, ok := counted(cell, zone); ok {
		return t.UTC(), nil
	}
	date, rest := splitDate(cell)
	if t, ok := rest.on(date, zone, plainLayouts...); ok {
		return t, nil
	}
	dayFirst, asDay := rest.on(date, zone, "2 1 2006", "2 1 06")
	monthFirst, asMonth := rest.on(date, zone, "1 2 2006", "1 2 06")
	switch {
	case !asDay && !asMonth:
		return time.Time{}, r.Errorf(column, "%.40q is not a date; write it as 2026-03-01 or 2026-03-01 09:30", cell)
	case d.Order != "":
	case !asMonth:
		d.Order, d.settledBy = DayFirst, r.Line
	case !asDay:
		d.Order, d.settledBy = MonthFirst, r.Line
	case d.ambiguity == nil && !dayFirst.Equal(monthFirst):
		d.ambiguity = r.Errorf(column, "%.40q could have the day or the month first; set %s to dmy or mdy", cell, r.sheet.Names.Of("date-order"))
	}
	switch {
	case d.Order != MonthFirst && asDay:
		return dayFirst, nil
	case d.Order == MonthFirst && asMonth:
		return monthFirst, nil
	case d.settledBy > 0:
		return time.Time{}, r.Errorf(column, "%.40q has its day and month the other way round from %s %d; write all dates alike", cell, r.sheet.unit, d.settledBy)
	}
	return time.Time{}, r.Errorf(column, "%.40q does not fit %s %s", cell, r.sheet.Names.Of("date-order"), d.Order)
}

// Settled returns an error if a date read so far could mean two days.
func (d *Dates) Settled() error {
	if d.Order != "" {
		return nil
	}
	return d.ambiguity
}

// standard reads what programs write, at a fraction of the cost of the other forms.
func standard(cell string, zone *time.Location) (time.Time, bool) {
	const day = len(time.DateOnly)
	var layout string
	switch {
	case len(cell) == day:
		layout = time.DateOnly
	case len(cell) < len(time.DateTime):
		return time.Time{}, false
	case strings.ContainsAny(cell[day:], "Z+-"):
		layout = time.DateOnly + cell[day:day+1] + "15:04:05Z07:00"
	default:
		layout = time.DateOnly + cell[day:day+1] + "15:04:05"
	}
	t, err := time.ParseInLocation(layout, cell, zone)
	return t, err == nil && (len(cell) == day || cell[day] == ' ' || cell[day] == 'T')
}

// counted reads a spreadsheet's count of days, or Unix seconds or milliseconds.
func counted(cell string, zone *time.Location) (time.Time, bool) {
	n, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	switch {
	case err != nil:
	case serial.MatchString(cell):
		days, fraction := math.Modf(n)
		return time.Date(1899, 12, 30+int(days), 0, 0, int(math.Round(fraction*24*60*60)), 0, zone), true
	case unix.MatchString(cell) && len(cell) == 10:
		return time.Unix(int64(n), 0), true
	case unix.MatchString(cell):
		return time.UnixMilli(int64(n)), true
	}
	return time.Time{}, false
}

// A timeOfDay is what follows a date, with the layout that reads it.
type timeOfDay struct{ text, layout string }

// splitDate returns the date in a cell with spaces between its parts, and the rest.
func splitDate(cell string) (string, timeOfDay) {
	date := weekday.ReplaceAllString(strings.ToUpper(strings.Join(strings.Fields(cell), " ")), "")
	var rest timeOfDay
	if m := clock.FindStringSubmatch(date); m != nil {
		date = strings.TrimSuffix(date, m[0])
		hours, half, offset := m[1], m[2], strings.Replace(m[4], ":", "", 1)
		if strings.Count(hours, ":") == 1 {
			hours += ":00"
		}
		rest = timeOfDay{" " + hours, " 15:04:05"}
		if half != "" {
			rest = timeOfDay{" " + hours + half, " 3:04:05PM"}
		}
		if offset != "" || m[3] != "" || strings.HasSuffix(m[0], "Z") {
			rest = timeOfDay{rest.text + (cmp.Or(offset, "+00") + "00")[:len("+0000")], rest.layout + "-0700"}
		}
	}
	date = strings.Replace(date, "AUGUST", "AUG", 1) // Its end is not that of "1st".
	return strings.Replace(punctuation.ReplaceAllString(date, " "), "SEPT ", "SEP ", 1), rest
}

func (t timeOfDay) on(date string, zone *time.Location, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if found, err := time.ParseInLocation(layout+t.layout, date+t.text, zone); err == nil {
			return found.UTC(), true
		}
	}
	return time.Time{}, false
}
