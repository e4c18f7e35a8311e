#include "io/labels.h"
#include "base/memory.h"

#include <string.h>

static int length_of(struct syrisc_span span)
{
    return (int)(span.end - span.start);
}

/* Between commas or semicolons, cells may be empty or spare. */
static void align_by_place(const struct syrisc_row *cells, const struct syrisc_row *row,
                           struct syrisc_span *titles)
{
    for (size_t column = 0; column < row->count; column++) {
        titles[column] = (struct syrisc_span){cells->fields[0].start, cells->fields[0].start};
        for (size_t i = 0; i < cells->count; i++)
            if (cells->places[i] == row->places[column])
                titles[column] = cells->fields[i];
    }
}

static struct syrisc_span without_brackets(struct syrisc_span span)
{
    bool has_brackets = length_of(span) >= 2 && strchr("[(", *span.start) && strchr("])", span.end[-1]);
    return (struct syrisc_span){span.start + has_brackets, span.end - has_brackets};
}

static bool holds_a_unit(const struct syrisc_span *titles, size_t count)
{
    static const char *const units[] = {"eV", "keV", "MeV", "nm", "um",  "\xC2\xB5m", "\xCE\xBCm", "mm",
                                        "cm", "m",   "s",   "ms", "deg", "micron",    "sec"};
    for (size_t column = 0; column < count; column++) {
        struct syrisc_span title = without_brackets(titles[column]);
        if (length_of(title) && title.start != titles[column].start)
            return true;
        for (size_t i = 0; i < SYRISC_COUNT_OF(units); i++)
            if ((size_t)length_of(title) == strlen(units[i]) &&
                memcmp(title.start, units[i], strlen(units[i])) == 0)
                return true;
    }
    return false;
}

/* A remark may happen to have as many words as the table has columns. */
static bool is_prose(const struct syrisc_row *words)
{
    static const char *const common[] = {"the", "of", "for",  "from", "with", "by", "at", "to",
                                         "on",  "is", "this", "my",   "our",  "vs", "in"};
    for (size_t i = 0; i < words->count; i++)
        for (size_t j = 0; j < SYRISC_COUNT_OF(common); j++)
            if ((size_t)length_of(words->fields[i]) == strlen(common[j]) &&
                strncasecmp(words->fields[i].start, common[j], strlen(common[j])) == 0)
                return true;
    return false;
}

/* A spreadsheet pads a caption, or a line such as "Source:,Spektr", to the width of the table. */
static bool is_caption(const struct syrisc_row *cells, struct syrisc_span line, const struct syrisc_row *row)
{
    if (cells->count > 1)
        return cells->count == 2 && cells->fields[0].end[-1] == ':' && cells->fields[1].end[-1] != ':';
    return row->count > 1 && cells->places[0] <= row->places[0] && strchr(",;", line.end[-1]) &&
           !holds_a_unit(cells->fields, 1);
}

/* pandas and R number the rows in a first column without a title. */
static bool lacks_index_title(const struct syrisc_row *cells, const struct syrisc_row *row)
{
    return cells->count > 1 && cells->count + 1 == row->count && length_of(row->fields[0]) == 1 &&
           strchr("01", *row->fields[0].start);
}

static bool split_titles(struct syrisc_span line, const struct syrisc_row *row, struct syrisc_span *titles)
{
    static const unsigned ways[] = {0, SYRISC_SPLIT_AT_WIDE_SPACES, SYRISC_SPLIT_AT_SPACES};
    if (!line.start)
        return false;
    if (strncmp(line.start, "#L ", 3) == 0) /* SPEC */
        line.start += 2;
    while (line.start < line.end && strchr("#%!/", *line.start))
        line.start++;
    line = syrisc_span_trim(line);
    if (length_of(line) > 8 && strncasecmp(line.start, "columns:", 8) == 0)
        line.start += 8;
    if (*line.start != '"' && memmem(line.start, (size_t)length_of(line), " and ", 5))
        return false;
    struct syrisc_row cells;
    for (size_t i = 0; i < SYRISC_COUNT_OF(ways); i++) {
        syrisc_row_split(&cells, line, ways[i] | SYRISC_SPLIT_AT_TIGHT_COMMAS);
        if (!cells.count || syrisc_row_numbers(&cells) ||
            (ways[i] == SYRISC_SPLIT_AT_SPACES && is_prose(&cells)))
            return false;
        if (is_caption(&cells, line, row))
            return false;
        if (cells.count == row->count) {
            memcpy(titles, cells.fields, cells.count * sizeof *titles);
            return true;
        }
        bool has_places = row->places[row->count - 1] > row->places[0];
        if (has_places && (cells.places[cells.count - 1] || strchr(",;", line.end[-1]))) {
            align_by_place(&cells, row, titles);
            return true;
        }
    }
    if (!lacks_index_title(&cells, row))
        return false;
    titles[0] = (struct syrisc_span){line.start, line.start};
    memcpy(titles + 1, cells.fields, cells.count * sizeof *titles);
    return true;
}

static bool add_label(struct syrisc_texts *labels, struct syrisc_span title, struct syrisc_span unit,
                      struct syrisc_error *err)
{
    if (!length_of(unit) || (length_of(unit) == 1 && *unit.start == '-'))
        return syrisc_texts_add(labels, err, "%.*s", length_of(title), title.start);
    return syrisc_texts_add(labels, err, "%.*s [%.*s]", length_of(title), title.start, length_of(unit),
                            unit.start);
}

bool syrisc_labels_read(struct syrisc_texts *labels, const struct syrisc_span lines[2],
                        const struct syrisc_row *row, struct syrisc_error *err)
{
    struct syrisc_span above[SYRISC_MAX_TABLE_COLUMNS], last[SYRISC_MAX_TABLE_COLUMNS];
    if (!row->count || !split_titles(lines[1], row, last))
        return true;
    bool has_units = holds_a_unit(last, row->count) && split_titles(lines[0], row, above);
    for (size_t i = 0; i < row->count; i++)
        if (!add_label(labels, has_units ? above[i] : last[i],
                       has_units ? without_brackets(last[i]) : (struct syrisc_span){last[i].end, last[i].end},
                       err))
            return false;
    return true;
}
