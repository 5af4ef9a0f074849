@echo off
rem scripts/run for Windows.
setlocal
if not defined PYTHON set PYTHON=python

"%PYTHON%" "%~dp0install.py" || exit /b 1
"%~dp0..\.venv\Scripts\contextui.exe" %*
