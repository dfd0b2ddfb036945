#include "parser.h"

#include "sink.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct parser {
    const char *at;
    unsigned line;
    const char *problem;
};

int fx_hex_byte(const char *digits)
{
    if (!isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
        return -1;
    const char pair[] = {digits[0], digits[1], '\0'};
    return (int)strtol(pair, NULL, 16);
}

static void skip_blanks(struct parser *parser)
{
    for (;;) {
        parser->at += strspn(parser->at, " \t\r");
        if (strncmp(parser->at, "\\\n", 2) != 0)
            break;
        parser->at += 2;
        parser->line++;
    }
    if (*parser->at == '#')
        parser->at += strcspn(parser->at, "\n");
}

static uint8_t read_escape(struct parser *parser)
{
    char letter = *parser->at++;
    int byte = letter == 'x' ? fx_hex_byte(parser->at) : -1;
    if (byte >= 0) {
        parser->at += 2;
        return (uint8_t)byte;
    }
    if (letter == 'n')
        return '\n';
    return letter == 't' ? '\t' : (uint8_t)letter;
}

static void read_quoted(struct parser *parser, struct fx_sink *text)
{
    for (parser->at++; *parser->at != '"';) {
        if (*parser->at == '\0' || *parser->at == '\n') {
            parser->problem = "a quote is not closed";
            return;
        }
        char next = *parser->at++;
        fx_put8(text, next == '\\' && *parser->at ? read_escape(parser) : (uint8_t)next);
    }
    parser->at++;
}

static char *read_word(struct parser *parser, size_t *length)
{
    struct fx_sink text = {0};
    while (!parser->problem && !strchr(" \t\r\n;{}", *parser->at)) {
        if (*parser->at == '"')
            read_quoted(parser, &text);
        else
            fx_put(&text, parser->at++, 1);
    }
    *length = text.size;
    fx_put8(&text, 0);
    return (char *)text.data;
}

static void read_argument(struct parser *parser, struct fx_statement *statement)
{
    statement->arguments =
        fx_grow_by_one(statement->arguments, statement->argument_count, sizeof *statement->arguments);
    struct fx_argument *argument = &statement->arguments[statement->argument_count++];
    size_t length = 0;
    while (isalnum((unsigned char)parser->at[length]) || parser->at[length] == '_')
        length++;
    if (length > 0 && parser->at[length] == '=' && parser->at[length + 1] != '=') {
        argument->key = fx_copy_text(parser->at, length);
        parser->at += length + 1;
    }
    argument->text = read_word(parser, &argument->length);
}

static void read_block(struct parser *parser, struct fx_block *block);

static void read_statement(struct parser *parser, struct fx_statement *statement)
{
    size_t length = 0;
    statement->line = parser->line;
    statement->name = read_word(parser, &length);
    for (skip_blanks(parser); !parser->problem && !strchr("\n;{}", *parser->at); skip_blanks(parser))
        read_argument(parser, statement);
    if (parser->problem || *parser->at != '{')
        return;
    parser->at++;
    statement->has_block = true;
    read_block(parser, &statement->block);
    if (*parser->at == '}') {
        parser->at++;
    } else if (!parser->problem) {
        parser->line = statement->line;
        parser->problem = "a { is not closed";
    }
}

static void read_block(struct parser *parser, struct fx_block *block)
{
    while (!parser->problem) {
        skip_blanks(parser);
        if (*parser->at == '\0' || *parser->at == '}')
            return;
        if (*parser->at == '\n' || *parser->at == ';') {
            parser->line += *parser->at++ == '\n';
            continue;
        }
        block->statements = fx_grow_by_one(block->statements, block->count, sizeof *block->statements);
        read_statement(parser, &block->statements[block->count++]);
    }
}

bool fx_parse(const char *description, struct fx_block *block, struct fixture_error *error)
{
    struct parser parser = {.at = description, .line = 1};
    read_block(&parser, block);
    if (!parser.problem && *parser.at == '}')
        parser.problem = "a } closes nothing";
    if (parser.problem)
        snprintf(error->message, sizeof error->message, "line %u: %s", parser.line, parser.problem);
    return !parser.problem;
}

void fx_block_free(struct fx_block *block)
{
    for (size_t i = 0; i < block->count; i++) {
        struct fx_statement *statement = &block->statements[i];
        for (size_t j = 0; j < statement->argument_count; j++) {
            free(statement->arguments[j].key);
            free(statement->arguments[j].text);
        }
        free(statement->arguments);
        free(statement->name);
        fx_block_free(&statement->block);
    }
    free(block->statements);
}
