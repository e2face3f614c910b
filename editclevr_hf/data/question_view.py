"""View a split of images with one row per question."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any

import datasets
import pyarrow as pa
import pyarrow.compute as pc

from editclevr_hf.arguments import as_list
from editclevr_hf.data.parquet import ROWS_PER_GROUP
from editclevr_hf.data.picture_cache import picture_files
from editclevr_hf.data.plain import TABLE_FORMATS, each_row, format_of, plain_value, unformatted
from editclevr_hf.data.schema import Row
from editclevr_hf.errors import InputError


def per_question(images: Any, columns: Sequence[str] = ("image_id", "image")) -> Any:
    """Make a row for each question about some images, such as a split of CLEVRTex.

    Of a `Dataset`, each picture is written once into the `datasets` cache, and its questions hold
    its path.

    Args:
        images: A `Dataset` or a stream, a dict of those by split, or a list of rows. Its format
            carries over.
        columns: The columns of an image that each of its questions gets, beside `image_index`.

    Returns:
        The questions in stored order, as the same kind of thing.
    """
    columns = as_list(columns)
    if isinstance(images, datasets.Dataset):
        return _of_dataset(images, columns)
    if isinstance(images, datasets.IterableDataset):
        return _of_stream(images, columns)
    if isinstance(images, datasets.DatasetDict | datasets.IterableDatasetDict):
        return type(images)({split: per_question(part, columns) for split, part in images.items()})
    questions = []
    for index, image in enumerate(each_row(images)):
        _require_columns(image, columns)
        questions += _questions_about(image, index, columns)
    return questions


def _require_columns(present: Collection[str], columns: Sequence[str]) -> None:
    missing = {"questions", *columns} - set(present)
    if missing:
        raise InputError(f"the images lack the columns {', '.join(sorted(missing))}")


def _features(images: datasets.Features, columns: Sequence[str]) -> datasets.Features:
    _require_columns(images, columns)
    of_image = {name: images[name] for name in columns}
    index = datasets.Value("int64")
    return datasets.Features({**images["questions"].feature, "image_index": index, **of_image})


def _questions_about(image: Mapping[str, Any], index: int, columns: Sequence[str]) -> list[Row]:
    of_image = {"image_index": index} | {name: image[name] for name in columns}
    return [question | of_image for question in plain_value(image["questions"])]


def _of_stream(images: datasets.IterableDataset, columns: list[str]) -> datasets.IterableDataset:
    if not images.features:
        raise InputError("the stream does not know its columns; pass `features` to its `map`")
    features = _features(images.features, columns)
    needed = unformatted(images).select_columns(list(dict.fromkeys(["questions", *columns])))
    questions = needed.map(
        partial(_question_columns, columns, list(features)),
        batched=True,
        batch_size=1,  # a stream may render its images as they are read
        with_indices=True,
        remove_columns=[name for name in needed.column_names if name not in features],
        features=features,
    )
    return questions.with_format(format_of(images)) if format_of(images) else questions


def _question_columns(
    columns: list[str], names: list[str], batch: Mapping[str, list[Any]], indices: list[int]
) -> dict[str, list[Any]]:
    image = {name: cells[0] for name, cells in batch.items()}
    questions = _questions_about(image, indices[0], columns)
    return {name: [question[name] for question in questions] for name in names}


def _of_dataset(images: datasets.Dataset, columns: list[str]) -> datasets.Dataset:
    features = _features(images.features, columns)
    image_features = datasets.Features({name: images.features[name] for name in columns})
    image_columns = _read_with_paths(images, image_features)
    question_lists = images.select_columns("questions").with_format("arrow")
    questions = question_lists.map(
        partial(_flatten, image_columns),
        batched=True,
        batch_size=ROWS_PER_GROUP,
        with_indices=True,
        remove_columns="questions",
        features=features,
        desc="Listing questions",
    )
    format_type = images.format["type"]
    if format_type is None or format_type in TABLE_FORMATS:
        return questions.with_format(format_type)
    options = images.format["format_kwargs"]
    return questions.with_format(format_type, columns, output_all_columns=True, **options)


def _read_with_paths(images: datasets.Dataset, features: datasets.Features) -> dict[str, pa.Array]:
    """Read the columns of `features`, with each picture's bytes replaced by a cached file."""
    columns = {}
    for name, feature in features.items():
        if isinstance(feature, datasets.Image):
            cells = list(picture_files(images, name))
        else:
            cells = images.select_columns(name).with_format("arrow")[:][name].to_pylist()
        columns[name] = pa.array(cells, features.arrow_schema.field(name).type)
    return columns


def _flatten(image_columns: dict[str, pa.Array], batch: pa.Table, indices: list[int]) -> pa.Table:
    """Make a row of each question in a batch of images, and add its image's columns."""
    question_lists = batch["questions"].combine_chunks()
    image_indices = pa.array(indices).take(pc.list_parent_indices(question_lists))
    table = pa.Table.from_struct_array(question_lists.flatten())
    table = table.append_column("image_index", image_indices)
    for name, column in image_columns.items():
        table = table.append_column(name, column.take(image_indices))
    return table
