/* A plotter's font, so that PNG plots need none from the system. */
#include "io/plot_canvas.h"

#include <string.h>

/* clang-format off */
static const char *const ascii[] = {
    /* space ! " # $ % & ' */
    "", "0804 02", "0807 1817", "1218 3238 0444 0646", "4717061535443303 2822", "0248 0818170708 3343423233",
    "421617283736040312224445", "0807",
    /* ( ) * + , - . / */
    "19070311", "09171301", "2824 0745 0547", "2327 0545", "131201", "0535", "02", "0239",
    /* 0 to 7 */
    "120307182837332212", "072822", "07182837360232", "07182837362515 253433221203", "32380444",
    "380805162635332212 1203", "281807031222333425150404", "083812",
    /* 8 9 : ; < = > ? */
    "15060718283736251504031222333425", "122233372818070615253636", "06 02", "16 131201", "370533",
    "0434 0636", "073503", "07182837361514 12",
    /* @ A to G */
    "3436261524344447381807031242", "022842 1434", "02083847463505 3544433202", "4738180703123243",
    "02082847433202", "38080232 0525", "380802 0525", "47381807031232434525",
    /* H to O */
    "0208 4248 0545", "0208", "3833221203", "0208 4804 1542", "080232", "0208244842", "02084248",
    "120307183847433212",
    /* P to W */
    "02083847463505", "120307183847433212 2441", "02083847463505 2542", "473818070615354443321203", "0848 2822",
    "080312324348", "082248", "0812263248",
    /* X Y Z [ \ ] ^ _ */
    "0248 0842", "082548 2522", "08480242", "19090111", "0932", "09191101", "061826", "0141",
    /* ` a to g */
    "0817", "16263532 341403122233", "0802 0516263533221203", "36160503123232", "3832 3526160503122233",
    "04343526160503123232", "12172838 0626", "36312000 3526160503122233",
    /* h to o */
    "0802 0516263532", "0206 08", "161100 18", "0802 3603 1432", "0802", "0206 05162522 25364542",
    "0206 0516263532", "120305162635332212",
    /* p to w */
    "0600 0516263533221203", "3630 3526160503122233", "0206 051626", "361605142433220202", "181322 0626",
    "0603122233 3632", "062246", "0612253246",
    /* x y z { | } ~ */
    "0236 0632", "0622 46221000", "06360232", "29181605141221", "0109", "09181625141201", "05163445"};

static const struct {
    const char *character, *strokes;
} others[] = {
    {"µ", "0600 03122233 3632"}, {"μ", "0600 03122233 3632"}, {"°", "1807162718"}, {"²", "08192806 0626"},
    {"×", "0336 0633"}, {"−", "0535"}, {"λ", "081842 2502"}, {"δ", "38181735332212030416"},
    {"β", "0007182837263533221203"}};
/* clang-format on */
_Static_assert(sizeof ascii / sizeof *ascii == 95, "one row for each printable character");

static const char *strokes_of(const char *character, size_t bytes)
{
    unsigned char first = (unsigned char)*character;
    if (first < 127)
        return ascii[first < ' ' ? 0 : first - ' '];
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (strlen(others[i].character) == bytes && !memcmp(others[i].character, character, bytes))
            return others[i].strokes;
    return ascii['?' - ' '];
}

const char *syrisc_font_next(const char **text, double *advance)
{
    size_t bytes = 1;
    while (((unsigned char)(*text)[bytes] & 0xC0) == 0x80)
        bytes++;
    const char *strokes = strokes_of(*text, bytes);
    *text += bytes;
    int widest = *strokes ? 0 : 1;
    for (const char *pair = strokes; *pair; pair += *pair == ' ' ? 1 : 2)
        if (*pair - '0' > widest)
            widest = *pair - '0';
    *advance = widest + 1.7;
    return strokes;
}

double syrisc_font_width(const char *text, double size)
{
    double width = 0;
    while (*text) {
        double advance;
        syrisc_font_next(&text, &advance);
        width += advance;
    }
    return width * size / SYRISC_FONT_UNITS;
}
