#include "bench/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "codegen/base/text.hpp"
#include "src/cli/json.hpp"

namespace hipfuse::bench {
namespace {

std::string as_text(const Cell& cell) {
    if (const auto* text = std::get_if<std::string>(&cell.value)) return printable(*text);
    if (const auto* flag = std::get_if<bool>(&cell.value)) return *flag ? "yes" : "NO";
    const auto& number = std::get<std::optional<double>>(cell.value);
    return number ? fmt::format("{:.{}f}", *number, cell.decimals) : "-";
}

cli::Json as_json(const Cell& cell) {
    if (const auto* text = std::get_if<std::string>(&cell.value)) return *text;
    if (const auto* flag = std::get_if<bool>(&cell.value)) return *flag;
    const auto& number = std::get<std::optional<double>>(cell.value);
    if (!number) return nullptr;
    return cell.decimals == 0 ? cli::Json(std::llround(*number)) : cli::Json(*number);
}

}  // namespace

std::string table_as_text(const std::vector<Row>& rows) {
    if (rows.empty()) return "";
    std::vector<std::string> lines(rows.size() + 1);
    for (std::size_t column = 0; column < rows[0].size(); ++column) {
        std::vector texts{rows[0][column].heading};
        if (texts[0].empty()) continue;
        for (const Row& row : rows) texts.push_back(as_text(row[column]));
        const std::size_t width = std::ranges::max(texts, {}, &std::string::size).size();
        for (std::size_t i = 0; i < lines.size(); ++i)
            lines[i] += column == 0 ? fmt::format("{:<{}}", texts[i], width)
                                    : fmt::format("  {:>{}}", texts[i], width);
    }
    std::string text;
    for (const std::string& line : lines) text += line + '\n';
    return text;
}

std::string table_as_json(const std::vector<Row>& rows) {
    cli::Json list = cli::Json::array();
    for (const Row& row : rows) {
        cli::Json& object = list.emplace_back();
        for (const Cell& cell : row) object[cell.key] = as_json(cell);
    }
    return cli::to_text(list);
}

}  // namespace hipfuse::bench
