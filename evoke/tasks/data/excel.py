"""Excel workbooks."""

import zipfile
import zlib
from pathlib import Path
from xml.parsers import expat

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from evoke.state.errors import InputError
from evoke.tasks.data.excel_size import check_unpacked_size
from evoke.tasks.data.table import HEAD_ROWS, Table, familiar, from_grid
from evoke.tasks.data.text import as_text, fold, name_list


def read_excel(path: Path, sheet: str | None, wanted: set[str]) -> Table:
    try:
        if zipfile.is_zipfile(path):
            check_unpacked_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            chosen = _named_sheet(book, sheet) if sheet else _obvious_sheet(book, wanted)
            table = from_grid(chosen.to_python(skip_empty_area=False), wanted)
            if len(book.sheet_names) > 1 and not sheet:
                table.notes.insert(0, f"Read the sheet {chosen.name!r}. Choose another with --sheet.")
            return table
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, expat.ExpatError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot read {path.name} as a workbook ({error}). Save it again as .xlsx or CSV.") from None


def _named_sheet(book: CalamineWorkbook, sheet: str) -> CalamineSheet:
    for name in book.sheet_names:
        if fold(name) == fold(sheet):
            return book.get_sheet_by_name(name, load_merged_cells=False)
    raise InputError(f"There is no sheet {sheet!r}. The sheets are {name_list(book.sheet_names)}.")


def _obvious_sheet(book: CalamineWorkbook, wanted: set[str]) -> CalamineSheet:
    """The one visible sheet with rows, or the one with the most familiar column names."""
    best: list[CalamineSheet] = []
    most = 0
    for about in book.sheets_metadata:
        if about.visible != SheetVisibleEnum.Visible or about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
        if sheet.height > 1:
            head = sheet.to_python(nrows=HEAD_ROWS)
            names = min(2, max(familiar([as_text(cell) for cell in row], wanted) for row in head))
            if names >= most:
                best, most = [*best, sheet] if names == most else [sheet], names
    if not best:
        raise InputError("No visible sheet has rows under a header.")
    if len(best) > 1:
        raise InputError(f"Several sheets hold data: {name_list(sheet.name for sheet in best)}. Name one with --sheet.")
    return best[0]
