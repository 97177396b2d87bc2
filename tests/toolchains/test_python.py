"""Unittest's odd results, Django's runner and a C extension, each with the real program."""

import os
from dataclasses import replace

import pytest

from tests.support.samples import PYTEST, UNITTEST
from tests.support.toolchains import run_once

ODD = '''
import doctest, unittest

def double(n):
    """
    >>> double(2)
    5
    """
    return 2 * n

def load_tests(loader, tests, pattern):
    tests.addTests(doctest.DocTestSuite())
    return tests

class Unready(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no server")
    def test_it(self): pass

class Odd(unittest.TestCase):
    @unittest.expectedFailure
    def test_known(self): self.fail()
    @unittest.expectedFailure
    def test_cured(self): pass
    def test_partly_skipped(self):
        with self.subTest(): self.skipTest("later")
        with self.subTest(): pass
    def test_runs_a_suite(self):
        unittest.TestSuite([unittest.FunctionTestCase(self.fail)])(unittest.TestResult())
'''


def test_unittests_odd_results_are_given_to_the_tests_that_they_concern(sample_project):
    files = {
        "test/test_odd.py": ODD,
        "test/test_later.py": "import unittest\nraise unittest.SkipTest\n",
        "test/broken/__init__.py": "import absent\n",
        "test/broken/test_hidden.py": "",
    }
    _, report = run_once(sample_project(UNITTEST, files))

    assert report.cases == {
        "test/test_later.py": "skipped",
        "test/test_odd.py::Odd::test_cured": "failed",
        "test/test_odd.py::Odd::test_known": "skipped",
        "test/test_odd.py::Odd::test_partly_skipped": "passed",
        "test/test_odd.py::Odd::test_runs_a_suite": "passed",
        "test/test_odd.py::Unready::test_it": "failed",
        "test/test_odd.py::test_odd.double": "failed",
        "test/testloans.py::Fees::test_each_day": "passed",
    }
    assert list(report.load_errors) == ["test/broken/test_hidden.py"]


_DJANGO_CASE = "from django.test import TestCase\nclass {}(TestCase):\n    def test_it(self): self.assertTrue({})\n"
SITE = {
    "manage.py": "import os\nfrom django.core.management import execute_from_command_line\n"
    "os.environ['DJANGO_SETTINGS_MODULE'] = 'config'\nif __name__ == '__main__':\n    execute_from_command_line()\n",
    "config.py": "INSTALLED_APPS = ['shop']\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
    "shop/__init__.py": "",
    "shop/tests.py": _DJANGO_CASE.format("A", True) + _DJANGO_CASE.format("B", True),
}


@pytest.mark.parametrize(
    ("command", "passes"),
    [(None, False), ("python manage.py test --failfast", False), ("python manage.py test --parallel 2", True)],
)
def test_djangos_runner_reports_every_test(sample_project, command, passes):
    if not os.environ.get("CI"):
        pytest.importorskip("django")
    project = sample_project(replace(UNITTEST, files=SITE), {"shop/test_first.py": _DJANGO_CASE.format("C", passes)})

    _, report = run_once(project, command=command)

    assert report.cases == {
        "shop/test_first.py::C::test_it": "passed" if passes else "failed",
        "shop/tests.py::A::test_it": "passed",
        "shop/tests.py::B::test_it": "passed",
    }


QUICK = """#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "quick"};
PyMODINIT_FUNC PyInit_quick(void) {
    PyObject *made = PyModule_Create(&module);
    PyModule_AddIntConstant(made, "FEE", 20);
    return made;
}
"""
EXTENSION = {
    "setup.py": "from setuptools import Extension, setup\n"
    "setup(name='quick', py_modules=[], ext_modules=[Extension('quick', ['quick.c'], optional=True)])\n",
    "quick.c": QUICK,
    "tests/test_fee.py": "def test_fee():\n    import quick\n    assert quick.FEE == 25\n",
}


def test_an_extension_is_built_from_the_commit_and_its_errors_count_though_it_is_optional(sample_project):
    project = sample_project(replace(PYTEST, programs=("cc",), files=EXTENSION))
    assert run_once(project)[1].cases == {"tests/test_fee.py::test_fee": "failed"}

    project.commit({"quick.c": QUICK.replace("20", "25")})
    run, report = run_once(project, ("tests/test_fee.py",))
    assert (report.cases, run.not_run) == ({"tests/test_fee.py::test_fee": "passed"}, ())

    project.commit({"quick.c": QUICK.replace("20", "absent")})
    run, report = run_once(project, needs_report=False)
    assert report is None
    assert b"absent" in project.repository.state.blobs.get(run.output)
