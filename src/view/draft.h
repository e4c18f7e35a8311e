/* A scene file whose numbers can be changed, and nothing else. */
#pragma once
#include "base/json.h"
#include "keys/document.h"

struct syrisc_draft {
    char *text;                      /* of the file */
    struct syrisc_document *written; /* as the file has it */
    struct syrisc_document *document;
    /* For the page: [{title, keys: [{name, help, form, sign, is_set, numbers: [{value, unit, joint}]}]}] */
    json_t *sections;
};

/* `settings` are those of --set. Clear the draft after a failure too. */
bool syrisc_draft_read(struct syrisc_draft *self, const char *path, const struct syrisc_texts *settings,
                       struct syrisc_error *err);
void syrisc_draft_clear(struct syrisc_draft *self);

/* `place` counts a section, a key and a number in `sections`. */
bool syrisc_draft_set(struct syrisc_draft *self, const size_t place[3], double value,
                      struct syrisc_error *err);
/* The file's text, comments and all, with the changes. Free it. */
char *syrisc_draft_text(const struct syrisc_draft *self, struct syrisc_error *err);
